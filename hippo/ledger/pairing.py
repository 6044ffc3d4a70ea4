"""Pair the reversals that name only a prescription with the paid rows that they cancel."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from psycopg.rows import tuple_row

from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)
_ROWS_AT_ONCE = 5_000

# Its key, whether it is a reversal, its ID, order and amount. They are only compared, so they stay PostgreSQL's bytes.
Event = tuple[bytes, bool, bytes, bytes, bytes | None]


def pair_reversals(db: Connection) -> None:
    """Fill `pairs` for every prescription that the revision touches, and carry over the reversals that move."""
    keys = SQL.one(db, "any_keys")
    if not (keys["new_reversals"] or keys["stored_reversals"]):
        return
    with db.cursor("events", binary=True, row_factory=tuple_row) as events:
        events.execute(SQL.compose("events", has_history=keys["stored_reversals"] or keys["stored_claims"]))
        pairs = pair(chain.from_iterable(iter(lambda: events.fetchmany(_ROWS_AT_ONCE), [])))
        while lines := [f"{reversal.hex()}\t{paid.hex()}\n" for reversal, paid in islice(pairs, _ROWS_AT_ONCE)]:
            with db.cursor().copy(SQL.compose("copy_pairs")) as copy:
                copy.write("".join(lines))
    SQL.run(db, "carry_over", has_history=keys["stored_reversals"])


def pair(events: Iterable[Event]) -> Iterator[tuple[bytes, bytes]]:
    """Each reversal, and the paid row that it cancels, which is empty for an orphan.

    The events come by prescription and order, paid rows before the reversals of the same order, then by ID. A reversal
    takes its prescription's earliest row that is left, and of rows of equal order one with its amount.
    """
    paid: deque[tuple[bytes, bytes, bytes | None]] = deque()
    by_amount: defaultdict[tuple[bytes, bytes | None], deque[bytes]] = defaultdict(deque)
    cancelled: set[bytes] = set()
    prescription = None
    for key, is_reversal, event_id, order, amount in events:
        if key != prescription:
            prescription = key
            paid.clear()
            by_amount.clear()
            cancelled.clear()
        if not is_reversal:
            paid.append((event_id, order, amount))
            by_amount[order, amount].append(event_id)
            continue
        while paid and paid[0][0] in cancelled:
            paid.popleft()
        if not paid:
            yield event_id, b""
            continue
        _, earliest_order, earliest_amount = paid[0]
        taken = (by_amount[earliest_order, amount] or by_amount[earliest_order, earliest_amount]).popleft()
        cancelled.add(taken)
        yield event_id, taken
