"""Destroy the retained copies of purged files, and of files that will not be published."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from hippo.db.connection import transaction
from hippo.db.scrub import scrub_invalid_records
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, DataError, file_errors
from hippo.ledger import purging, revise
from hippo.settings import Settings
from hippo.sources import retained
from hippo.storage import Store

SQL = Statements(__file__)
DAYS_UNPUBLISHED = 30


def unwanted(db: Connection) -> set[str]:
    """The hashes of the files that no run may copy into the retained store again."""
    return set(SQL.column(db, "unwanted"))


def destroy_due(settings: Settings, also: Collection[str] = (), always_scrub: bool = False) -> list[str]:
    """`also` adds unpublished files by hash. Call it again after an interruption. Returns notes for the user."""
    store = settings.retained_store()
    with transaction(settings) as db:  # most runs find nothing, and needn't wait for the lock
        any_due = any(_due(db, store, also))
    if not any_due:
        return scrub_invalid_records(settings) if always_scrub else []
    with file_errors(), revise.publishing(settings) as db:
        staged, hashes = _due(db, store, also)
        for key in [*SQL.column(db, "batches", ids=staged), *map(retained.key, sorted(hashes))]:
            store.destroy(key)
        has_invalid = SQL.one(db, "has_invalid", ids=staged, hashes=list(hashes))["any"]
        SQL.run(db, "forget", ids=staged, hashes=list(hashes))
    return scrub_invalid_records(settings) if has_invalid or always_scrub else []


def purge_expired(settings: Settings, periods: dict[str, str]) -> None:
    """Record the purge of each feed's files that are older than its period. `destroy_due` later deletes them."""
    for feed, period in periods.items():
        with file_errors(), revise.publishing(settings) as db:
            if files := [file for file in purging.unpurged(db, feed, period) if file["published"]]:
                change = purging.prepare(db, settings.retained_store(), files)
                change.reason = f"The feed {feed} keeps its files for {period}."
                revise.add_revision(db, settings, change)


@contextmanager
def cleaning_up(settings: Settings) -> Iterator[None]:
    """Destroy what is due after a publication, also one that was refused."""
    try:
        yield
    except DataError:
        _destroy_if_allowed(settings)
        raise
    _destroy_if_allowed(settings)


def _destroy_if_allowed(settings: Settings) -> None:
    """A bucket's policy may forbid deleting, which is no reason to stop publishing."""
    try:
        notes = destroy_due(settings)
    except (ConfigError, DataError) as error:
        notes = [f"Hippo couldn't delete its copies of expired or purged files, and the next run tries again. {error}"]
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def _due(db: Connection, store: Store, also: Collection[str]) -> tuple[list[int], set[str]]:
    """The IDs of the files whose staged records are to be deleted, and the hashes of the files to destroy."""
    row = SQL.one(db, "due", days=DAYS_UNPUBLISHED, also=list(also))
    hashes = set(row["hashes"])
    return row["staged"], hashes and hashes & retained.hashes(store)
