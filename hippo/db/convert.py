"""Convert a database of any released schema, within one transaction.

The old schemas are renamed and the new ones created. The ledger is then replayed from its journal entries and retained
files. The tables about runs are copied, by the columns that both versions have. A change to
`schema.sql` therefore needs no code here.
"""

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers
from hippo.db.tables import OF_RUNS
from hippo.errors import ConfigError
from hippo.ledger import journal, replay, revise, upgrade
from hippo.settings import Settings

SQL = Statements(__file__)
# Files keep their IDs, by which the runs name them. What they hold is read again.
_FILE_IDENTITY = ("id", "kind", "sha256", "size", "rules", "feed")


def rename_old_schemas(db: Connection) -> None:
    revise.lock(db)
    SQL.run(db, "rename_old_schemas")


def fill(db: Connection, settings: Settings) -> int | None:
    """Call once the new tables exist. Returns the revision that the upgrade added, if any."""
    if dependents := SQL.column(db, "dependents"):
        raise ConfigError(
            f"The upgrade replaces the tables in `ledger` and `evidence`, and would destroy {', '.join(dependents)}. "
            "Nothing was changed. Build those on the `analytics` or `quality` views, or drop them, and migrate again."
        )
    _copy(db, "evidence.files", _FILE_IDENTITY)
    SQL.run(db, "continue_file_ids")
    for text in SQL.column(db, "entries"):
        replay.restore(db, settings, text)
    for table in OF_RUNS:
        _copy(db, table)
    SQL.run(db, "finish")
    journal.catch_up(db, settings.retained_store())
    return upgrade.revise_old_feeds(db, settings)


def _copy(db: Connection, table: str, only: tuple[str, ...] | None = None) -> None:
    schema, name = table.split(".")
    shared = SQL.column(db, "shared_columns", old=f"{schema}_old", new=schema, table=name)
    if columns := [column for column in shared if only is None or column in only]:
        old, new = sql.Identifier(f"{schema}_old", name), sql.Identifier(schema, name)
        SQL.run(db, "copy", old=old, new=new, columns=identifiers(columns))
