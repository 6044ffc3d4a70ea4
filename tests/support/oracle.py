"""The ledger's rules a second time, in plain Python. It imports nothing from the product and recomputes everything."""

import csv
import hashlib
import io
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from statistics import median
from typing import NamedTuple
from uuid import UUID

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.oracle_netting import Netted, net

SECRET = b"the secret of the ledgers that the oracle follows"
_CIPHER = Cipher(algorithms.AES(hashlib.sha256(SECRET).digest()), modes.ECB())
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
    prescription: tuple | None = None  # these three only where reversals don't name their claim
    rules: str | None = None
    order: datetime | int | None = None
    paid_date: date | None = None
    plan_paid: Fraction | None = None


class Revert(NamedTuple):
    claim_id: UUID | None  # None until it is matched
    timestamp: datetime
    order: datetime | int
    feed: str = "default"
    prescription: tuple | None = None
    rules: str | None = None
    action: str = "reversal"
    price: Fraction | None = None
    filled: date | None = None
    paid_date: date | None = None
    plan_paid: Fraction | None = None


@dataclass(frozen=True)
class Invalid:
    text: str
    # As far as they can be read.
    price: Fraction | None = field(default=None, compare=False)
    plan_paid: Fraction | None = field(default=None, compare=False)
    filled: date | None = field(default=None, compare=False)
    paid_date: date | None = field(default=None, compare=False)


class Ignored(NamedTuple):
    price: Fraction | None
    plan_paid: Fraction | None
    filled: date | None
    paid_date: date | None


def keyed(digest):
    return UUID(bytes=_CIPHER.encryptor().update(digest))


def unkeyed(identity):
    return _CIPHER.decryptor().update(identity.bytes)


def if_readable(read, *arguments):
    try:
        return read(*arguments)
    except ValueError:
        return None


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
            return identity, Revert(_uuid(fields["claim_id"]), *[_timestamp(fields["timestamp"])] * 2)
        if _amount(fields["quantity"]) == 0:
            raise ValueError
        amounts = _amount(fields["price"]), _amount(fields["quantity"])
        npi, ndc = _matching(r"\d{10}", fields["npi"]), _ndc(fields["ndc"])
        return identity, Claim(npi, ndc, *amounts, _timestamp(fields["timestamp"]))
    except ValueError:
        moment = if_readable(_timestamp, fields["timestamp"]) if kind == "claims" else None
        day = moment and moment.date()
        return identity, Invalid(repr(record), if_readable(_amount, fields["price"]), None, day, day)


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

    chains: dict = field(default_factory=dict)  # by NPI: a chain, or periods of a first day, a last day and a chain
    files: dict = field(default_factory=dict)
    withdrawn: set = field(default_factory=set)
    resolutions: dict = field(default_factory=dict)
    definitions: dict = field(default_factory=dict)  # under which each file of a feed is read
    names: dict = field(default_factory=dict)  # of the files that replace each other, with when each last came
    first_read: dict = field(default_factory=dict)  # each row of a feed, and the file and definition that first gave it
    same_rows: set = field(default_factory=set)  # a row, and the reading of it by another definition that it yields to
    readings: set = field(default_factory=set)

    def admit(self, kind, content):
        if (kind, content) not in self.withdrawn:
            self.files[kind, content] = [(kind, *judge(kind, record)) for record in parse(content)]

    def admit_folder(self, feed, contents, reread=False):
        """`feed` is an `oracle_feeds.Feed`. A file stays under the definition that admitted it, unless it is reread."""
        files = {
            name: file for name, content in contents.items() if (file := (feed.name, content)) not in self.withdrawn
        }
        counted = {self.names[file][0]: file for file in self.counted() & self.names.keys() if file[0] == feed.name}
        for name, file in files.items() if feed.replaces else ():
            is_back = (
                not reread and file in self.names and self.names[file][0] == name and counted.get(name, file) != file
            )
            if file not in self.files or is_back:
                self.names[file] = name, self._next_turn()
        known = [file for file in self.files if file[0] == feed.name and file not in self.withdrawn] if reread else []
        self._read(
            feed, [content for _, content in [*known, *(file for file in files.values() if file not in self.files)]]
        )

    def reinstate(self, file):
        self.withdrawn.remove(file)
        if file in self.names:
            self.names[file] = self.names[file][0], self._next_turn()

    def _next_turn(self):
        return 1 + max((turn for _, turn in self.names.values()), default=0)

    def _read(self, feed, contents):
        for content in contents:
            self.files[feed.name, content], self.definitions[feed.name, content] = feed.read(content), feed
        counting = set(self.records())
        for content in contents:
            if (content, feed) not in self.readings:
                self.readings.add((content, feed))
                for cells, record in zip(feed.rows(content), self.files[feed.name, content], strict=True):
                    self._meet(feed, content, cells, record, counting)

    def _meet(self, feed, content, cells, new, counting):
        """A row that another definition read before doesn't conflict with that reading."""
        kind, identity, row = new
        earlier = self.first_read.get((kind, identity), {})
        if not identity or (row in earlier and not isinstance(row, Invalid)):
            return
        for old, origins in earlier.items():
            for file, definition in origins:
                current = self.definitions[file] == definition
                may_count = current or ((kind, identity, old) in counting and not isinstance(old, Invalid))
                if definition == feed or not may_count or old == row:
                    continue
                if _agree(old, row) or definition.judge(cells) == (kind, identity, old):
                    pair = (row, old) if isinstance(row, Invalid) else (old, row)
                    self.same_rows.add(tuple((kind, identity, it) for it in pair))
        origins = (*earlier.get(row, ()), ((feed.name, content), feed))
        self.first_read[kind, identity] = earlier | {row: origins}

    def counted(self):
        """Of the files whose names start alike, up to the underscore, only that with the highest number."""
        admitted, groups = self.files.keys() - self.withdrawn, defaultdict(list)
        for file in admitted & self.names.keys():
            name, turn = self.names[file]
            group, number = name.removesuffix(".txt").split("_")
            groups[file[0], group].append((int(number), turn, file))
        return admitted - {file for files in groups.values() for *_, file in sorted(files)[:-1]}

    def admit_folders(self, root):
        for path in root.glob("pharmacies/*.csv"):
            self.chains |= {row["npi"]: row["chain"] for row in csv.DictReader(path.read_text().splitlines())}
        for kind in ("claims", "reverts"):
            for path in (root / kind).rglob("*.*json*"):
                self.admit(kind, path.read_bytes())

    def resolve(self, kind, identity, kept):
        known = {record for records in self.files.values() for record in records}
        self.resolutions[kind, identity] = kept, self.variants()[kind, identity], frozenset(self.files), known

    def records(self):
        counted = self.counted()
        for file, records in self.files.items():
            if file in counted:
                yield from (record for record in records if not isinstance(record[2], Ignored))

    def variants(self):
        found = defaultdict(set)
        for kind, identity, variant in self.records():
            if identity:
                found[kind, identity].add(variant)
        return found

    def state(self):
        present = set(self.records())
        superseded = {row for row, other in self.same_rows if other in present}
        canonical, conflicts, unsettled = {"claims": {}, "reverts": {}}, {}, set()
        for (kind, identity), every in self.variants().items():
            variants = {variant for variant in every if (kind, identity, variant) not in superseded}
            kept, considered, *_ = self.resolutions.get((kind, identity), (None, set()))
            trusted = {kept} if kept in variants and variants <= considered else variants
            valid = [variant for variant in trusted if not isinstance(variant, Invalid)]
            if len(valid) == len(trusted) == 1:
                canonical[kind][identity] = valid[0]
            elif trusted:
                unsettled.add((kind, identity))
                conflicts |= {(kind, identity): [it for it in every if not isinstance(it, Invalid)]} if valid else {}
        claims = canonical["claims"]

        def is_preferred(identity, rivals):
            kept, _, files, known = self.resolutions.get(("claims", identity), (None, None, (), ()))
            known = {*known, *(record for file in files for record in self.files[file])}
            return kept == claims[identity] and all(("claims", rival, claims[rival]) in known for rival in rivals)

        netted = net(claims, canonical["reverts"], is_preferred, unkeyed)
        for identity in (identity for identity, outcome in netted.of_claim.items() if outcome == "tied"):
            conflicts["claims", identity] = [
                it for kind, of, it in present if (kind, of) == ("claims", identity) and not isinstance(it, Invalid)
            ]
            unsettled.add(("claims", identity))
        counted = self.counted()
        files = [(file[0], file in counted, rows) for file, rows in self.files.items() if file not in self.withdrawn]
        invalid = sum(isinstance(variant, Invalid) for _, _, variant in self.records())
        return State(dict(self.chains), netted, conflicts, unsettled, superseded, invalid, files)


def _agree(one, other):
    """Whether two valid rows are the same in all that both of their definitions read."""
    if type(one) is not type(other) or isinstance(one, Invalid):
        return False
    unshared = {name: None for name in ("plan_paid", "paid_date") if None in (getattr(one, name), getattr(other, name))}
    if isinstance(one, Claim):
        ours, theirs = dict(one.attributes), dict(other.attributes)
        if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
            return False
        unshared["attributes"] = None
    return one._replace(**unshared) == other._replace(**unshared)


@dataclass
class State:
    """What one revision should publish."""

    chains: dict
    netted: Netted
    conflicts: dict
    unsettled: set  # the IDs that are in conflict or only invalid
    superseded: set
    invalid_records: int
    files: list  # the source of each that isn't withdrawn, whether it counts, and its rows

    def __post_init__(self):
        netted = self.netted
        self.claims = {
            identity: netted.claims[identity]._replace(price=netted.amount(identity))
            for identity, outcome in netted.of_claim.items()
            if outcome in ("active", "reversed")
        }
        self.reverts = {
            identity: revert._replace(claim_id=netted.applies_to.get(identity, revert.claim_id))
            for identity, revert in netted.reverts.items()
            if "adjustment" not in (revert.action, netted.of_revert[identity])
        }
        self.reversed = {}  # each claim's earliest revert
        for identity, revert in sorted(self.reverts.items(), key=lambda item: item[1].timestamp):
            if identity in netted.applies_to:
                self.reversed.setdefault(revert.claim_id, revert.timestamp)
        self.in_scope = {identity: claim for identity, claim in self.claims.items() if self.chain_of(claim)}
        self.standing = {identity: claim for identity, claim in self.in_scope.items() if identity not in self.reversed}

    def chain_of(self, claim):
        return self.chain_on(claim.npi, claim.timestamp.date())

    def chain_on(self, npi, day):
        periods = self.chains.get(npi, ())
        if isinstance(periods, str):
            return periods
        return next((chain for first, last, chain in periods if (first or day) <= day <= (last or day)), None)

    def chain_in(self, npi, month):
        """That of its last listed day."""
        days = (if_readable(month.replace, month.year, month.month, number) for number in range(31, 0, -1))
        return next(filter(None, (self.chain_on(npi, day) for day in days if day)))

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
        aimed = [revert.claim_id for revert in self.reverts.values() if revert.claim_id]
        found = Counter({("repeat", ""): len(aimed) - len(set(aimed))})
        for identity, (target, timestamp, *_) in self.reverts.items():
            if identity in self.netted.applies_to:
                found["revert_targets", "in_scope" if target in self.in_scope else "out_of_scope"] += 1
                found["before_claim", ""] += timestamp < self.claims[target].timestamp
            elif ("claims", target) in self.conflicts:
                found["revert_targets", "conflicted"] += 1
            else:
                found["revert_targets", "invalid" if ("claims", target) in self.unsettled else "orphan"] += 1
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
            rows.append([day, npi, self.chain_on(npi, day), *counts, *map(decimal_text, values), rate])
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
            rows.append([month, ndc, npi, self.chain_in(npi, month), len(claims), *amounts, len(peers), *comparison])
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
