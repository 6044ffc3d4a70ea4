"""Lock every table and view for a migration, without blocking readers for long while it waits."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import TransientError
from hippo.settings import Settings

SQL = Statements(__file__)
# New readers queue behind a waiting lock, so it waits briefly, and then gives them time.
_WAIT_SECONDS, _PAUSE_SECONDS = 2, 3


@contextmanager
def exclusive_transaction(settings: Settings, is_needed: Callable[[Connection], bool]) -> Iterator[Connection]:
    """The owner's transaction. If `is_needed`, it holds every table and view from its start."""
    deadline, told = time.monotonic() + settings.lock_timeout_seconds, ""
    while True:
        with transaction(settings, "owner") as db:
            if not is_needed(db) or _lock_all(db):
                yield db
                return
            blockers = SQL.all(db, "blockers")
        named = "; ".join("process {pid} of {usename} ({application_name!r})".format(**it) for it in blockers[:5])
        problem = f"The migration waits for an open transaction to end: {named or 'several short ones'}."
        if time.monotonic() > deadline:
            raise TransientError(
                f"{problem} Nothing changed. End it, with pg_terminate_backend if need be, and run the command again.",
                counts={"blockers": blockers},
            )
        if problem != told:
            print(told := problem, file=sys.stderr)
        time.sleep(_PAUSE_SECONDS)


def _lock_all(db: Connection) -> bool:
    try:
        with db.transaction():  # a savepoint: rolling back to it frees the locks
            SQL.run(db, "limit_wait", wait=f"{_WAIT_SECONDS}s")
            SQL.run(db, "lock_all")
    except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        return False
    return True
