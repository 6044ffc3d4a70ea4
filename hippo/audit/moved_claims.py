"""The claims behind `ledger.movements`, one by one."""

from datetime import date

from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)


def declare(db: Connection, start: int, end: int, month: date | None) -> None:
    """For the rest of the transaction, the view `moved_claims` leads from one revision to the other."""
    low, high = sorted((start, end))
    days = SQL.one(db, "days", low=low, high=high, month=month)
    SQL.run(db, "declare", low=low, high=high, direction=1 if start <= end else -1, **days)
