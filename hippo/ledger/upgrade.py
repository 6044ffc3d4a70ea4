"""Convert a database of schema 9 by replaying its revisions from its own evidence. It needs no retained file."""

from pathlib import Path

from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, IntegrityError
from hippo.ledger import journal, reconcile
from hippo.ledger.stored import as_staged

SQL = Statements(__file__)


def set_aside_schema_9(db: Connection) -> None:
    SQL.run(db, "set_aside")


def convert_schema_9(db: Connection, scratch: Path) -> None:
    """Call once the new tables exist."""
    if dependents := SQL.column(db, "dependents"):
        raise ConfigError(
            f"The upgrade replaces the tables in `ledger` and `evidence`, and would destroy {', '.join(dependents)}. "
            "Build those on the `analytics` or `quality` views, or drop them, and migrate again."
        )
    SQL.run(db, "copy_evidence")
    as_staged(db, "claims", SQL.compose("old_claims"), scratch)
    as_staged(db, "reverts", SQL.compose("old_reverts"), scratch)
    for text in SQL.column(db, "entries"):
        entry = journal.parse(text)
        if reconcile.replay(db, entry, text, scratch).after != entry.totals:
            raise IntegrityError(
                f"Revision {entry.revision} doesn't come out with its published figures, so nothing was migrated. "
                "Run `hippo rebuild` on an empty database, which restores the ledger from the retained store."
            )
    SQL.run(db, "copy_runs")
    SQL.run(db, "drop_old")
