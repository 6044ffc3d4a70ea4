"""Overwrite the old row versions in which PostgreSQL still has the content of invalid records."""

from hippo.db import cluster
from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.settings import Settings

SQL = Statements(__file__)


def scrub_invalid_records(settings: Settings) -> None:
    """Another server's write-ahead log and backups are its administrator's to expire."""
    with transaction(settings) as db:
        SQL.run(db, "rewrite_table")
    if not settings.database_url:
        cluster.ensure_running(settings).overwrite_log()
