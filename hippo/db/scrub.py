"""Overwrite the old row versions in which PostgreSQL still has the content of invalid records."""

from hippo.db import cluster
from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.settings import Settings

SQL = Statements(__file__)


def scrub_invalid_records(settings: Settings) -> list[str]:
    """Returns a note if content may remain. On a server that isn't Hippo's own, the write-ahead log is left alone."""
    with transaction(settings) as db:
        older = SQL.column(db, "older_transactions")
        SQL.run(db, "rewrite_table")
    if not settings.database_url:
        cluster.ensure_running(settings).overwrite_log()
    if not older:
        return []
    return [
        f"A transaction was open in PostgreSQL (process {older[0]}), so its data files may still hold rejected "
        "records that Hippo has deleted. Any `hippo purge` after that transaction has ended removes them."
    ]
