"""Decide which claims and reverts are canonical. The work follows the size of the change, not of the ledger."""

from psycopg import sql

from hippo.db.statements import Connection, Statements
from hippo.ledger.change_set import names_for
from hippo.ledger.entry import EventKind

SQL = Statements(__file__)


def has_events(db: Connection, kind: EventKind) -> bool:
    return SQL.one(db, "has_events", **names_for(kind))["any"]


def mentions(db: Connection, kind: EventKind, only_offered: bool) -> sql.Composed:
    """A query for the IDs and match keys that can't be taken as new."""
    of_ledger = "all_mentions"
    if only_offered:
        of_ledger = "mentions_of_few" if SQL.one(db, "few_offered", kind=kind)["few"] else "mentions_of_many"
    names = (of_ledger, "mentions_by_new_reverts")
    return sql.SQL("UNION ALL\n").join(SQL.compose(name, kind=kind) for name in names)


def judge(db: Connection, kind: EventKind, revision: int, admitted: list[int], reopened: list[int]) -> None:
    """Store the further records, and settle in `*_opening` and `*_closing` which versions start and end."""
    values = names_for(kind) | {"revision": revision, "admitted": admitted, "reopened": reopened}
    if SQL.one(db, "find_contested", **values)["any"]:
        SQL.run(db, "reach_verdicts", **values)
        SQL.run(db, "apply_verdicts", **values)
