"""Record what the change set moved, and sum the ledger's figures from that."""

from datetime import datetime

from hippo.db.statements import Connection, Row, Statements
from hippo.ledger.entry import Cause, Totals

SQL = Statements(__file__)

# What `diff` calls a decision's whole effect. A run's effects have several causes.
_DECISIONS = {
    "withdraw": "withdrawals",
    "undo_withdraw": "withdrawals",
    "resolve": "resolutions",
    "undo_resolve": "resolutions",
}


def record_reverts(db: Connection, revision: int) -> None:
    SQL.run(db, "record_reverts", revision=revision)


def record_claims(db: Connection, revision: int, cause: Cause, published_at: datetime) -> None:
    SQL.run(db, "record_claims", revision=revision, today=published_at, decision=_DECISIONS.get(cause))


def changes(db: Connection, revision: int, published_at: datetime) -> Row:
    return SQL.one(db, "changes", revision=revision, today=published_at)


def totals(db: Connection) -> Totals:
    return Totals(**SQL.one(db, "totals"))


def net_change(db: Connection) -> Row:
    return SQL.one(db, "net_change")
