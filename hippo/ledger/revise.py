"""The publication transaction, shared by runs and decisions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.ledger import journal, readings, stage, waiting
from hippo.ledger.entry import Change, Entry
from hippo.ledger.refusal import Hold
from hippo.settings import Settings
from hippo.sources import id_key
from hippo.storage import Store

SQL = Statements(__file__)


class Draft(NamedTuple):
    """A revision that exists only in the transaction. Its entry must be written ahead before that commits."""

    revision: int
    entry_text: str
    holds: list[Hold]  # only a run has any
    copies: Path | None  # the folder with its `handover`


@contextmanager
def locked(settings: Settings) -> Iterator[Connection]:
    """A transaction that is alone in changing the ledger.

    It is READ COMMITTED: under a snapshot taken before the lock, a waiter would miss the revision it waited for.
    """
    with transaction(settings) as db:
        lock(db)
        yield db


def lock(db: Connection) -> None:
    SQL.run(db, "lock")


@contextmanager
def publishing(settings: Settings) -> Iterator[Connection]:
    """`locked`, with the journal brought up to date before and after."""
    store = settings.retained_store()
    with locked(settings) as db:
        journal.catch_up(db, store)
        yield db
        journal.discard_uncommitted(db, store)
    with transaction(settings) as db:
        journal.catch_up(db, store)


def add_revision(db: Connection, settings: Settings, change: Change) -> None:
    journal.write_ahead(settings.retained_store(), draft(db, settings, change).entry_text)


def draft(db: Connection, settings: Settings, change: Change, copies: Path | None = None) -> Draft:
    # DuckDB and Arrow are slow to import.
    from hippo.ledger.core import revision as core
    from hippo.ledger.holds import Inspection

    head = SQL.one(db, "head")
    revision = head["revision"] + 1
    store = settings.retained_store()
    require_id_key(db, store)
    if change.admitted:
        readings.require_retained(store, change.admitted)
    with store.scratch() as staged:
        new = readings.never_admitted(db, readings.of_journal(db, change.admitted))
        if not waiting.fetch(db, store, [file.id for file in new], staged):
            stage.read_afresh(db, settings, new, staged)
        with core.applied(db, store, revision, change, head["now"], staged, copies) as (effect, engine):
            is_run = change.cause == "run"
            holds = Inspection(db, store, engine, effect).holds(change.accepted_anomalies) if is_run else []
    entry = Entry(
        ledger_id=head["ledger_id"] or uuid4(),
        revision=revision,
        previous_fingerprint=head["fingerprint"],
        published_at=head["now"],
        actor=settings.actor_name,
        change=change,
        totals=effect.after,
        id_key=effect.id_key,
    )
    entry_text = entry.model_dump_json(indent=1) + "\n"
    core.record(db, entry, entry_text, effect)
    return Draft(revision, entry_text, holds, copies)


def require_id_key(db: Connection, store: Store) -> None:
    id_key.require(store, SQL.one(db, "head")["id_key"])


def latest_revision(db: Connection) -> int:
    """Zero for an empty ledger."""
    return SQL.one(db, "head")["revision"]
