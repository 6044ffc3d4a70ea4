"""Destroy the bytes that are no longer to be kept: those of purged files, and of files that will not be published."""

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
    """The hashes of the files that no run retains again."""
    return set(SQL.column(db, "unwanted"))


def destroy_due(settings: Settings, also: Collection[str] = ()) -> None:
    """`also` names further files, unless a revision admitted them. Repeating it finishes what a kill left."""
    store = settings.retained_store()
    with transaction(settings) as db:  # most runs find nothing, and needn't wait for the lock
        if not any(_due(db, store, also)):
            return
    with file_errors(), revise.publishing(settings) as db:
        staged, hashes = _due(db, store, also)
        for key in [*SQL.column(db, "batches", ids=staged), *map(retained.key, sorted(hashes))]:
            store.destroy(key)
        has_invalid = SQL.one(db, "has_invalid", ids=staged, hashes=list(hashes))["any"]
        SQL.run(db, "unstage", ids=staged)
    if has_invalid:
        scrub_invalid_records(settings)


def purge_expired(settings: Settings, periods: dict[str, str]) -> None:
    """The published files of each feed that are older than its period. `destroy_due` follows the run's publication."""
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
        destroy_due(settings)
    except (ConfigError, DataError) as error:
        print(f"Note: Files that are due to be destroyed are still retained. {error}", file=sys.stderr)


def _due(db: Connection, store: Store, also: Collection[str]) -> tuple[list[int], set[str]]:
    """The IDs of the staged files whose records go, and the hashes of the bytes that go."""
    row = SQL.one(db, "due", days=DAYS_UNPUBLISHED, also=list(also))
    hashes = set(row["hashes"])
    return row["staged"], hashes and hashes & retained.hashes(store)
