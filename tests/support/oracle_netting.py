"""The netting rules a second time, as plainly as possible. It imports nothing from the product."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Netted:
    """By ID. A claim and a revert may share one, so each has its own tables."""

    claims: dict  # the trusted paid rows, as they were sent
    reverts: dict
    disputed: list  # each ID and variant of the versions that are in conflict
    of_claim: dict = field(default_factory=dict)  # outcomes
    of_revert: dict = field(default_factory=dict)
    applies_to: dict = field(default_factory=dict)  # a revert's claim
    replaced_by: dict = field(default_factory=dict)

    def replaced_on(self, claim_id):
        successor, key = self.replaced_by[claim_id], self.claims[claim_id].prescription
        if successor in self.claims:
            return self.claims[successor].paid_date
        return min(row.paid_date for it, row in self.disputed if (it, row.prescription) == (successor, key))

    def amount(self, claim_id, name="price"):
        """With its adjustments. None where none of its rows has that amount."""
        rows = [self.claims[claim_id]] + [
            self.reverts[revert_id]
            for revert_id, target in self.applies_to.items()
            if target == claim_id and self.of_revert[revert_id] == "adjustment"
        ]
        given = [getattr(row, name) for row in rows if getattr(row, name) is not None]
        return sum(given) if given else None


def net(claims, reverts, disputed, is_preferred, tie_order):
    """`is_preferred(id, rivals)` tells whether an operator chose the claim. `tie_order` ranks the IDs of equal rows."""
    netted, keys = Netted(claims, reverts, disputed), defaultdict(lambda: ([], []))
    for identity, claim in claims.items():
        keys[claim.feed, claim.prescription or identity][0].append(identity)
    for identity, revert in reverts.items():
        keys[revert.feed, revert.prescription or revert.claim_id][1].append(identity)
    for key, (paid, others) in keys.items():
        doubtful = [(identity, row) for identity, row in disputed if (row.feed, row.prescription) == key]
        rank = tie_order if (claims[paid[0]] if paid else reverts[others[0]]).rules else lambda identity: identity
        rivals = [(identity, claims[identity]) for identity in paid] + doubtful
        preferred = {identity for identity in paid if is_preferred(identity, rivals)}
        _Key(netted, sorted(paid, key=rank), sorted(others, key=rank), preferred).net(doubtful, rank)
    return netted


class _Key:
    def __init__(self, netted, paid, others, preferred):
        self.netted, self.paid, self.others, self.preferred = netted, paid, others, preferred
        self.rules = (netted.claims[paid[0]] if paid else netted.reverts[others[0]]).rules

    def net(self, doubtful, rank):
        claims, reverts = self.netted.claims, self.netted.reverts
        orders = {claims[it].order for it in self.paid} | {reverts[it].order for it in self.others}
        orders |= {row.order for _, row in doubtful}
        for order in [None] * (None in orders) + sorted(orders - {None}):
            new = [it for it in self.paid if claims[it].order == order]
            self.pay(new, [it for it, row in doubtful if row.order == order], rank)
            together = [it for it in self.others if reverts[it].order == order]
            if self.rules in ("match", "versions"):
                together = [it for it in together if not self.reverse_same_amount(it)]
            for identity in sorted(together, key=self.turn):
                self.apply(identity)

    def turn(self, identity):
        revert = self.netted.reverts[identity]
        return {
            "adjustment": (0, -(revert.price or 0)),
            "negative": (1, revert.price or 0),
            "reversal": (2, 0 if revert.price else 1),
        }[revert.action]

    def having(self, *outcomes):
        found = [it for it in self.paid if self.netted.of_claim.get(it) in outcomes]
        return sorted(found, key=lambda it: (self.netted.claims[it].order is not None, self.netted.claims[it].order))

    def pay(self, new, doubtful, rank):
        outcomes, earlier = self.netted.of_claim, self.having("active", "tied")
        if self.rules == "same_id":
            for identity in new:
                self.choose([*self.having("active", "tied"), identity])
        elif self.rules == "versions" and (new or doubtful):
            successor = self.choose(new, contested=bool(doubtful)) or min(new + doubtful, key=rank)
            outcomes |= dict.fromkeys(earlier, "replaced")
            self.netted.replaced_by |= dict.fromkeys(earlier, successor)
        else:
            outcomes |= dict.fromkeys(new, "active")

    def choose(self, rivals, contested=False):
        values = {it: self.netted.claims[it]._replace(order=None, paid_date=None) for it in rivals}
        contenders = [it for it in rivals if it in self.preferred] or rivals
        if len({values[it] for it in contenders}) > 1 or (contested and not self.preferred & set(rivals)):
            self.netted.of_claim |= dict.fromkeys(rivals, "tied")
            return None
        winner = contenders[0]
        for identity in rivals:
            self.netted.of_claim[identity] = "repeated" if values[identity] == values[winner] else "replaced"
            if values[identity] != values[winner]:
                self.netted.replaced_by[identity] = winner
        self.netted.of_claim[winner] = "active"
        return winner

    def reverse_same_amount(self, identity):
        revert = self.netted.reverts[identity]
        if revert.action == "adjustment" or revert.price is None:
            return False
        fitting = [it for it in self.having("active") if self.netted.amount(it) == -revert.price]
        if fitting:
            self.settle(identity, "reversal", fitting[0])
        return bool(fitting)

    def apply(self, identity):
        revert, open_claims = self.netted.reverts[identity], self.having("active")
        amounts = {self.netted.amount(it) for it in open_claims}
        names_its_claim = self.rules in (None, "same_id")
        if self.reverse_same_amount(identity):
            return None
        if revert.action != "reversal":
            if len(open_claims) == 1 and min(amounts) + revert.price >= 0:
                return self.settle(identity, "adjustment", open_claims[0])
            return self.settle(identity, "ambiguous" if len(open_claims) > 1 else "no_claim")
        if len(amounts) == 1:
            earliest = open_claims[0]
            if names_its_claim or not revert.price or self.netted.claims[earliest].order < revert.order:
                return self.settle(identity, "reversal", earliest)
        if names_its_claim and self.having("reversed") and not self.having("tied"):
            return self.settle(identity, "repeated", self.having("reversed")[-1])
        return self.settle(identity, "ambiguous" if len(amounts) > 1 else "no_claim")

    def settle(self, identity, outcome, claim_id=None):
        self.netted.of_revert[identity] = outcome
        if claim_id:
            self.netted.applies_to[identity] = claim_id
        if outcome == "reversal":
            self.netted.of_claim[claim_id] = "reversed"
