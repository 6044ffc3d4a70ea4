"""The rules by which the rows of one claim, or of one prescription, pay, reverse, adjust and replace each other.

The result depends only on the set of rows. `docs/netting.md` gives the same rules in words.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

_ORDER = attrgetter("order")


@dataclass(slots=True, eq=False)
class Row:
    place: int  # names the record
    action: str | None  # reversal, adjustment or negative; None for a paid row
    order: bytes  # sorts as the row's `order` does
    amount: int | None  # in millionths, and negative for a reversal. A claim's follows its adjustments
    values: bytes | None = None  # the same for paid rows that differ only in their ID and order; None in a conflict
    preferred: bool = False  # whether an operator chose it, after its rivals had come
    outcome: str = "active"
    other: "Row | None" = None  # the claim of a revert, or the version that replaced a claim


def net(rules: str | None, rows: list[Row]) -> None:
    """Set each row's `outcome` and `other`. The rows come by order, and then in an order that settles all ties."""
    _RULES[rules](rows)


def _named(rows: list[Row]) -> None:
    """Each revert names the one claim, so it applies whatever the clocks say."""
    claim = _OneClaim(next((row for row in rows if row.action is None), None))
    reverts = [row for row in rows if row.action]
    for _, together in groupby(reverts, _ORDER):
        claim.apply(list(together))


def _same_id(rows: list[Row]) -> None:
    """The rows share the claim's ID, and a claim can be paid again once it is reversed."""
    claim = _OneClaim(None)
    for paid, reverts in _by_order(rows):
        for row in paid:
            claim.pay(row)
        claim.apply(reverts)


def _match(rows: list[Row]) -> None:
    """Each paid row is a claim of its own."""
    claims = _OpenClaims()
    for paid, reverts in _by_order(rows):
        for row in paid:
            claims.add(row)
        claims.apply(reverts)


def _versions(rows: list[Row]) -> None:
    """Each paid row replaces the open claim."""
    claims = _OpenClaims()
    tied: list[Row] = []
    for paid, reverts in _by_order(rows):
        if paid:
            winner = _winner(paid)
            for row in claims.take_all() + tied:
                row.outcome, row.other = "replaced", winner or paid[0]
            tied = [] if winner else paid
            if winner:
                claims.add(winner)
        claims.apply(reverts)


def _earliest_paid(rows: list[Row]) -> None:
    """Contract 2's rule, by which its revisions replay: a reversal takes the earliest paid row, whatever its amount."""
    waiting: list[Row] = []
    for paid, reverts in _by_order(rows):
        waiting += paid
        for row in reverts:
            if not waiting:
                row.outcome = "no_claim"
                continue
            earliest = (claim for claim in waiting if claim.order == waiting[0].order)
            waiting.remove(claim := next((it for it in earliest if it.amount == _size(row)), waiting[0]))
            _reverse(claim, row)


_RULES: dict[str | None, Callable[[list[Row]], None]] = {
    None: _named,
    "same_id": _same_id,
    "match": _match,
    "versions": _versions,
    "earliest_paid": _earliest_paid,
}


class _OneClaim:
    """The latest claim under an ID. A row whose status says reversal cancels it whatever the amounts."""

    def __init__(self, claim: Row | None) -> None:
        self.claim = claim
        self.tied: list[Row] = []

    def pay(self, row: Row) -> None:
        rivals = [self.claim] if self._is_open() and self.claim else self.tied
        self.claim = _winner([*rivals, row])
        self.tied = [] if self.claim else [*rivals, row]

    def apply(self, reverts: list[Row]) -> None:
        for row in sorted(reverts, key=_turn) if reverts[1:] else reverts:
            claim = self.claim
            if claim and self._is_open():
                _reverse(claim, row) if row.action == "reversal" or _cancels(row, claim) else _adjust(claim, row)
            elif claim and row.action == "reversal":
                row.outcome, row.other = "repeated", claim
            else:
                row.outcome = "no_claim"

    def _is_open(self) -> bool:
        return self.claim is not None and self.claim.outcome == "active"


class _OpenClaims:
    """The claims of a key that are open, by amount and then earliest first. Hippo never guesses between amounts."""

    def __init__(self) -> None:
        self._by_amount: defaultdict[int | None, dict[Row, None]] = defaultdict(dict)

    def take_all(self) -> list[Row]:
        claims = [row for rows in self._by_amount.values() for row in rows]
        self._by_amount.clear()
        return claims

    def add(self, claim: Row) -> None:
        self._by_amount[claim.amount][claim] = None

    def apply(self, reverts: list[Row]) -> None:
        """Of rows of equal order, those that have a claim's amount take it before any other row can."""
        if not reverts:
            return
        for row in sorted([row for row in reverts if not self._reverse_exactly(row)], key=_turn):
            if not self._reverse_exactly(row):
                self._reverse_only_amount(row) if row.action == "reversal" else self._adjust_only_claim(row)

    def _reverse_exactly(self, row: Row) -> bool:
        if found := row.action != "adjustment" and _size(row) in self._by_amount:
            _reverse(self._take(_size(row)), row)
        return found

    def _reverse_only_amount(self, row: Row) -> None:
        if len(self._by_amount) != 1:
            row.outcome = "ambiguous" if self._by_amount else "no_claim"
            return
        ((amount, claims),) = self._by_amount.items()
        if not row.amount or next(iter(claims)).order < row.order:
            _reverse(self._take(amount), row)
        else:  # a claim of another amount and the same order may well be the rebill
            row.outcome = "no_claim"

    def _adjust_only_claim(self, row: Row) -> None:
        if sum(map(len, self._by_amount.values())) != 1:
            row.outcome = "ambiguous" if self._by_amount else "no_claim"
            return
        _adjust(claim := self._take(next(iter(self._by_amount))), row)
        self.add(claim)

    def _take(self, amount: int | None) -> Row:
        claims = self._by_amount[amount]
        del claims[claim := next(iter(claims))]
        if not claims:
            del self._by_amount[amount]
        return claim


def _by_order(rows: list[Row]) -> Iterator[tuple[list[Row], list[Row]]]:
    """The paid rows and the reverts of each order."""
    for _, group in groupby(rows, _ORDER):
        paid: list[Row] = []
        reverts: list[Row] = []
        for row in group:
            (reverts if row.action else paid).append(row)
        yield paid, reverts


def _turn(row: Row) -> tuple[int, int]:
    """At equal order: adjustments from the largest rise, then negative rows from the largest, then reversals."""
    if row.action == "reversal":
        return 2, not row.amount
    return (0, -(row.amount or 0)) if row.action == "adjustment" else (1, row.amount or 0)


def _winner(paid: list[Row]) -> Row | None:
    """Of paid rows that no order tells apart, the one that counts. None, if they differ and none is preferred."""
    if len(paid) == 1 and paid[0].values:
        return paid[0]
    contenders = [row for row in paid if row.preferred] or paid
    winner = contenders[0] if all(row.values and row.values == contenders[0].values for row in contenders) else None
    for row in paid:
        if not winner:
            row.outcome = "tied"
        elif row is winner:
            row.outcome = "active"
        else:
            row.outcome, row.other = ("repeated", None) if row.values == winner.values else ("replaced", winner)
    return winner


def _size(reversal: Row) -> int | None:
    return None if reversal.amount is None else -reversal.amount


def _cancels(row: Row, claim: Row) -> bool:
    return row.action == "negative" and _size(row) == claim.amount


def _reverse(claim: Row, row: Row) -> None:
    claim.outcome, row.outcome, row.other = "reversed", "reversal", claim


def _adjust(claim: Row, row: Row) -> None:
    if (price := (claim.amount or 0) + (row.amount or 0)) < 0:
        row.outcome = "no_claim"
    else:
        claim.amount, row.outcome, row.other = price, "adjustment", claim
