"""Pair the reversals that name only a prescription with the paid rows that they cancel."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from psycopg.rows import args_row

from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)
_ROWS_AT_ONCE = 50_000


class Event(NamedTuple):
    key: str
    is_reversal: bool
    id: str
    order: datetime
    amount: Decimal | None


def pair_reversals(db: Connection) -> None:
    """Fill `pairs` for every prescription that the revision touches, and carry over the reversals that move."""
    if not SQL.one(db, "any_keys")["any"]:
        return
    with db.cursor("events", row_factory=args_row(Event)) as events:
        events.itersize = _ROWS_AT_ONCE
        events.execute(SQL.compose("events"))
        pairs = (found for _, of_key in groupby(events, attrgetter("key")) for found in pair(of_key))
        while lines := [f"{reversal}\t{paid or ''}\n" for reversal, paid in islice(pairs, _ROWS_AT_ONCE)]:
            with db.cursor().copy(SQL.compose("copy_pairs")) as copy:
                copy.write("".join(lines))
    SQL.run(db, "carry_over")


def pair(events: Iterable[Event]) -> Iterator[tuple[str, str | None]]:
    """Each reversal of one prescription, and the paid row that it cancels.

    The events come by order, paid rows before the reversals of the same order, then by ID. A reversal takes the
    earliest row that is left, and of rows of equal order one with its amount.
    """
    paid: deque[Event] = deque()
    by_amount: defaultdict[tuple[datetime, Decimal | None], deque[str]] = defaultdict(deque)
    cancelled: set[str] = set()
    for event in events:
        if not event.is_reversal:
            paid.append(event)
            by_amount[event.order, event.amount].append(event.id)
            continue
        while paid and paid[0].id in cancelled:
            paid.popleft()
        if not paid:
            yield event.id, None
            continue
        earliest = paid[0]
        taken = (by_amount[earliest.order, event.amount] or by_amount[earliest.order, earliest.amount]).popleft()
        cancelled.add(taken)
        yield event.id, taken
