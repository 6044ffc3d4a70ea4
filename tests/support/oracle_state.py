"""What the oracle expects a revision to publish: its figures, findings and CSV exports."""

import csv
import io
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from statistics import median

from tests.support.oracle_netting import Netted

DAILY_HEADER = (
    "claim_date,npi,chain,claim_count,reversed_count,non_reversed_count,"
    "gross_value,reversed_value,non_reversed_value,reversal_rate"
)
PRICING_HEADER = (
    "month,ndc,npi,chain,claim_count,total_price,total_quantity,"
    "avg_unit_price,peer_count,peer_median_unit_price,price_ratio,status"
)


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
