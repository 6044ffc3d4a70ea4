"""Apply one change to the ledger, within the caller's transaction: fetch, compute, store."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal, localcontext
from pathlib import Path

from hippo.db.engine import Engine, open_engine
from hippo.db.statements import Connection, Row, Statements, identifiers, listed
from hippo.jsonable import json_text
from hippo.ledger import readings
from hippo.ledger.core import compute, inputs, rereads, store
from hippo.ledger.core.fetch import fetch
from hippo.ledger.entry import Change, Entry, Totals, fingerprint
from hippo.prices import rates
from hippo.sources.id_key import IdKey
from hippo.storage import Store

SQL = Statements(__file__)
_BYTES_FOR_TABLES = 300 * 10**6  # the rest spills to disk
# What `diff` calls the whole effect of a decision, or of undoing it. A run's effects have several causes.
_ONLY_CAUSE = {"withdraw": "withdrawals", "purge": "withdrawals", "resolve": "resolutions", "upgrade": "upgrade"}


@dataclass(frozen=True)
class Effect:
    revision: int
    before: Totals
    after: Totals
    changes: Row
    id_key: str | None  # its fingerprint, once the ledger has a feed


@contextmanager
def applied(
    db: Connection, retained: Store, revision: int, change: Change, now: datetime, staged: Path, copies: Path | None
) -> Iterator[tuple[Effect, Engine]]:
    """The rows of the files that are admitted for the first time are Parquet files below `staged`.

    `copies` takes the files of a `handover`. Within the block, the engine still has the tables of the compute step.
    """
    before = Totals(**(SQL.first(db, "totals_at", revision=revision - 1) or {}))
    admitted = readings.of_journal(db, change.admitted)
    inputs.record(db, retained, revision, change, [file.id for file in admitted])
    rates.apply(db, revision, staged)
    id_key = IdKey.of(retained) if SQL.first(db, "any_feed") else None
    only_cause = _ONLY_CAUSE.get(change.cause.removeprefix("undo_"))
    delivered = compute.staged_rows(staged)

    with open_engine(staged, delivered, _BYTES_FOR_TABLES) as engine:
        compute.declare(engine, staged)
        fetch(db, engine, revision, now.date(), staged)

        compute.find_repeats(engine)
        rereads.link_same_rows(db, engine, retained, admitted, staged)
        compute.find_lone_claims(engine, is_run=only_cause is None)
        # While PostgreSQL stores the results of one step, DuckDB computes the next on another core.
        # There is one thread, so its steps run in this order.
        with ThreadPoolExecutor(1) as thread, store.indexed_afterwards(db, delivered) as unindexed:
            netting = thread.submit(compute.net, engine.cursor(), id_key)
            others = thread.submit(store.in_order, engine.cursor(), revision, "versions", by_id=not unindexed)
            adding_up = thread.submit(compute.add_up, engine.cursor(), only_cause, now.date())
            store.open_versions(db, store.in_order(engine, revision, "lone_claims", by_id=not unindexed), copies)
            netting.result()
            store.close_versions(db, engine, revision)
            store.open_versions(db, others.result(), copies)
            store.append(db, engine, revision, "repeats", "superseded_rows")
        adding_up.result()
        store.sums(db, engine, revision)

        after = Totals(**SQL.one(db, "totals"))
        _assert_balanced(engine, before, after)
        SQL.run(db, "refresh_statistics")
        changes = _changes(db, engine, revision, change)
        yield Effect(revision, before, after, changes, id_key.fingerprint if id_key else None), engine


def record(db: Connection, entry: Entry, entry_text: str, effect: Effect) -> None:
    from_entry = entry.model_dump(include={"revision", "ledger_id", "published_at", "actor", "id_key"})
    from_change = entry.change.model_dump(include={"cause", "reason", "accepted_anomalies", "accepted_open_items"})
    row = {**from_entry, **from_change, **effect.after.model_dump(), "entry": entry_text}
    row |= {"fingerprint": fingerprint(entry_text), "changes": json_text(effect.changes)}
    row["quarantined"] = json_text(entry.change.quarantined)
    SQL.run(db, "record", columns=identifiers(row), values=listed(row.values()))


def _changes(db: Connection, engine: Engine, revision: int, change: Change) -> Row:
    (computed,) = store.RESULTS.all(engine, "changes")
    return (
        {"admitted_files": len(change.admitted), "withdrawn_files": len(change.withdrawn)}
        | {name: Decimal(f"{value:.6f}") if "value" in name else value for name, value in computed.items()}
        | SQL.one(db, "file_changes", revision=revision)
    )


def _assert_balanced(engine: Engine, before: Totals, after: Totals) -> None:
    with localcontext(prec=50):
        rise = {name: value - getattr(before, name) for name, value in after}
    (assertions,) = store.RESULTS.all(engine, "assertions", **rise)
    if failed := [claim for claim, holds in assertions.items() if not holds]:
        raise store.failed_assertion(failed[0])
