"""Why net value moved between two revisions: by cause, and claim by claim. `diff` and `adjustments` share this."""

from collections.abc import Iterable
from datetime import date
from typing import cast

from hippo.audit.results import CAUSES, Movement
from hippo.db.statements import Connection, Row, Statements

SQL = Statements(__file__)


def causes(db: Connection, start: int, end: int, month: date | None) -> list[Movement]:
    return in_order(SQL.all(db, "causes", start=start, end=end, month=month))


def in_order(rows: Iterable[Row]) -> list[Movement]:
    moves = ({name: row[name] for name in ("cause", "claims", "value")} for row in rows)
    return cast(list[Movement], sorted(moves, key=lambda row: CAUSES.index(row["cause"])))


def declare(db: Connection, start: int, end: int, month: date | None) -> None:
    """Create the view `moved_claims`, with each claim's change between the revisions. It ends with the transaction."""
    low, high = sorted((start, end))
    days = SQL.one(db, "days", low=low, high=high, month=month)
    SQL.run(db, "declare", low=low, high=high, direction=1 if start <= end else -1, **days)
