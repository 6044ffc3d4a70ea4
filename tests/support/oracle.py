"""The ledger's rules a second time, in plain Python. It imports nothing from the product and recomputes everything."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from statistics import median
from typing import NamedTuple
from uuid import UUID

DAILY_HEADER = (
    "claim_date,npi,chain,claim_count,reversed_count,non_reversed_count,"
    "gross_value,reversed_value,non_reversed_value,reversal_rate"
)
PRICING_HEADER = (
    "month,ndc,npi,chain,claim_count,total_price,total_quantity,"
    "avg_unit_price,peer_count,peer_median_unit_price,price_ratio,status"
)


class Claim(NamedTuple):
    npi: str
    ndc: str
    price: Fraction
    quantity: Fraction
    timestamp: datetime
    feed: str = "default"
    attributes: tuple = ()
    prescription: tuple | None = None  # these two only where reversals are matched
    order: datetime | None = None


class Revert(NamedTuple):
    claim_id: UUID | None  # None until it is matched
    timestamp: datetime
    feed: str = "default"
    prescription: tuple | None = None
    amount: Fraction | None = None


class Invalid(NamedTuple):
    text: str


def rounded(value, places=6):
    """Half away from zero; nothing here is negative."""
    return Fraction(int(value * 10**places + Fraction(1, 2)), 10**places)


def decimal_text(value, places=6):
    whole, fraction = divmod(int(rounded(value, places) * 10**places), 10**places)
    return f"{whole}.{fraction:0{places}}"


def _matching(pattern, value):
    if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
        raise ValueError
    return value.strip()


def _uuid(value):
    return UUID(_matching(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value))


def _ndc(value):
    code = _matching(r"0?\d{11}|\d{4}-\d{4}-\d\d|\d{5}-\d{3}-\d\d|\d{5}-\d{4}-\d\d?|0\d{5}-\d{4}-\d\d", value)
    if "-" not in code:
        return code[-11:]
    labeler, product, package = map(int, code.split("-"))
    return f"{labeler:05}{product:04}{package:02}"


def _amount(value):
    if not isinstance(value, Decimal) or value < 0:
        raise ValueError
    nearest = rounded(Fraction(value))
    if abs(Fraction(value) - nearest) >= Fraction(1, 10**8) or nearest >= 10**14:
        raise ValueError
    return nearest


def _timestamp(value):
    moment = datetime.fromisoformat(_matching(r"\d{4}-\d\d-\d\d([T ].+)?", value).replace(" UTC", "Z"))
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 1990 <= moment.year <= 2099:
        raise ValueError
    return moment


def judge(kind, record):
    """A record's ID, if it has a usable one, and its normal form."""
    fields = defaultdict(type(None))
    if isinstance(record, dict):
        fields.update((name.lower(), value) for name, value in record.items())
    identity = None
    try:
        identity = _uuid(fields["id"])
        if kind == "reverts":
            return identity, Revert(_uuid(fields["claim_id"]), _timestamp(fields["timestamp"]))
        if _amount(fields["quantity"]) == 0:
            raise ValueError
        amounts = _amount(fields["price"]), _amount(fields["quantity"])
        npi, ndc = _matching(r"\d{10}", fields["npi"]), _ndc(fields["ndc"])
        return identity, Claim(npi, ndc, *amounts, _timestamp(fields["timestamp"]))
    except ValueError:
        return identity, Invalid(repr(record))


def parse(content):
    def loads(text):
        return json.loads(text, parse_float=Decimal, parse_int=Decimal)

    try:
        whole = loads(content)
    except ValueError:
        return [loads(line) for line in content.splitlines() if line.strip()]
    return whole if isinstance(whole, list) else [whole]


@dataclass
class Oracle:
    """What was delivered and decided. A file is known by its source, which is a kind or a feed, and its bytes."""

    chains: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    withdrawn: set = field(default_factory=set)
    resolutions: dict = field(default_factory=dict)

    def admit(self, kind, content):
        if (kind, content) not in self.withdrawn:
            self.files[kind, content] = [(kind, *judge(kind, record)) for record in parse(content)]

    def admit_from_feed(self, feed, content):
        """`feed` is an `oracle_feeds.Feed`. A file stays under the definition that admitted it."""
        if (feed.name, content) not in self.withdrawn and (feed.name, content) not in self.files:
            self.files[feed.name, content] = feed.read(content)

    def reread(self, feed):
        for source, content in self.files.keys() - self.withdrawn:
            if source == feed.name:
                self.files[source, content] = feed.read(content)

    def admit_folders(self, root):
        for path in root.glob("pharmacies/*.csv"):
            self.chains |= {row["npi"]: row["chain"] for row in csv.DictReader(path.read_text().splitlines())}
        for kind in ("claims", "reverts"):
            for path in (root / kind).rglob("*.*json*"):
                self.admit(kind, path.read_bytes())

    def resolve(self, kind, identity, kept):
        self.resolutions[kind, identity] = kept, self.variants()[kind, identity]

    def records(self):
        for file, records in self.files.items():
            if file not in self.withdrawn:
                yield from records

    def variants(self):
        found = defaultdict(set)
        for kind, identity, variant in self.records():
            if identity:
                found[kind, identity].add(variant)
        return found

    def state(self):
        canonical, conflicts = {"claims": {}, "reverts": {}}, {}
        for (kind, identity), variants in self.variants().items():
            kept, considered = self.resolutions.get((kind, identity), (None, set()))
            trusted = {kept} if kept in variants and variants <= considered else variants
            valid = [variant for variant in trusted if not isinstance(variant, Invalid)]
            if len(valid) == len(trusted) == 1:
                canonical[kind][identity] = valid[0]
            elif valid:
                conflicts[kind, identity] = valid
        invalid = sum(isinstance(variant, Invalid) for _, _, variant in self.records())
        seen = {identity for kind, identity in self.variants() if kind == "claims"}
        reverts = matched(canonical["claims"], canonical["reverts"])
        return State(dict(self.chains), canonical["claims"], reverts, conflicts, invalid, seen)


def matched(claims, reverts):
    """The reverts, with a claim for each that names only a prescription and finds one. IDs settle the last ties."""
    reverts, cancelled = dict(reverts), set()
    for identity, revert in sorted(reverts.items(), key=lambda item: (item[1].timestamp, item[0])):
        candidates = [
            (claim.order, claim.price != revert.amount, claim_id)
            for claim_id, claim in (claims.items() if revert.prescription else ())
            if (claim.feed, claim.prescription) == (revert.feed, revert.prescription)
            and claim.order <= revert.timestamp
            and claim_id not in cancelled
        ]
        if candidates:
            cancelled.add(claim_id := min(candidates)[-1])
            reverts[identity] = revert._replace(claim_id=claim_id)
    return reverts


@dataclass
class State:
    """What one revision should publish."""

    chains: dict
    claims: dict
    reverts: dict
    conflicts: dict
    invalid_records: int
    claim_ids: set

    def __post_init__(self):
        self.reversed = {}  # each claim's earliest revert
        for revert in sorted(self.reverts.values(), key=lambda revert: revert.timestamp):
            if revert.claim_id:
                self.reversed.setdefault(revert.claim_id, revert.timestamp)
        self.in_scope = {identity: claim for identity, claim in self.claims.items() if claim.npi in self.chains}
        self.standing = {identity: claim for identity, claim in self.in_scope.items() if identity not in self.reversed}

    def figures(self):
        reversed_claims = len(self.in_scope) - len(self.standing)
        return {
            "in_scope_claims": len(self.in_scope),
            "out_of_scope_claims": len(self.claims) - len(self.in_scope),
            "canonical_reverts": len(self.reverts),
            "reversed_claims": reversed_claims,
            "non_reversed_claims": len(self.standing),
            "gross_value": decimal_text(_value(self.in_scope.values())),
            "non_reversed_value": decimal_text(_value(self.standing.values())),
            "reversal_rate": decimal_text(Fraction(reversed_claims, len(self.in_scope)), 9) if self.in_scope else None,
            "invalid_records": self.invalid_records,
            "conflicted_ids": len(self.conflicts),
        }

    def revert_findings(self):
        aimed = sum(revert.claim_id is not None for revert in self.reverts.values())
        found = Counter({("repeat", ""): aimed - len(self.reversed)})
        for target, timestamp, *_ in self.reverts.values():
            if target in self.claims:
                found["revert_targets", "in_scope" if target in self.in_scope else "out_of_scope"] += 1
                found["before_claim", ""] += timestamp < self.claims[target].timestamp
            elif ("claims", target) in self.conflicts:
                found["revert_targets", "conflicted"] += 1
            else:
                found["revert_targets", "invalid" if target in self.claim_ids else "orphan"] += 1
        return +found

    def non_reversed_value(self, month=""):
        return _value(claim for claim in self.standing.values() if claim.timestamp.isoformat().startswith(month))

    def pharmacy_daily(self):
        def day_and_npi(claim):
            return claim.timestamp.date(), claim.npi

        rows, standing = [], _grouped(self.standing, day_and_npi)
        for (day, npi), claims in sorted(_grouped(self.in_scope, day_and_npi).items()):
            kept = standing[day, npi]
            counts = len(claims), len(claims) - len(kept), len(kept)
            values = _value(claims), _value(claims) - _value(kept), _value(kept)
            rate = decimal_text(Fraction(counts[1], counts[0]), 9)
            rows.append([day, npi, self.chains[npi], *counts, *map(decimal_text, values), rate])
        return _csv(DAILY_HEADER, rows)

    def ndc_pricing(self):
        groups = _grouped(self.standing, lambda claim: (claim.timestamp.date().replace(day=1), claim.ndc, claim.npi))
        markets = defaultdict(dict)
        for (month, ndc, npi), claims in groups.items():
            markets[month, ndc][npi] = rounded(_value(claims) / _quantity(claims))
        rows = []
        for (month, ndc, npi), claims in sorted(groups.items()):
            average = markets[month, ndc][npi]
            peers = [price for peer, price in markets[month, ndc].items() if peer != npi and price > 0]
            if average == 0:
                comparison = ["", "", "zero_price"]
            elif len(peers) < 3:
                comparison = ["", "", "insufficient_peers"]
            else:
                middle = rounded(median(peers))
                comparison = [decimal_text(middle), decimal_text(average / middle), "ok"]
            amounts = map(decimal_text, (_value(claims), _quantity(claims), average))
            rows.append([month, ndc, npi, self.chains[npi], len(claims), *amounts, len(peers), *comparison])
        return _csv(PRICING_HEADER, rows)


def _value(claims):
    return sum((claim.price for claim in claims), Fraction())


def _quantity(claims):
    return sum(claim.quantity for claim in claims)


def _grouped(claims, key):
    groups = defaultdict(list)
    for claim in claims.values():
        groups[key(claim)].append(claim)
    return groups


def _csv(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue().encode()
