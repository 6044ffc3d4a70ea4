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
from hippo.ledger.core import compute, inputs, rereads, store
from hippo.ledger.core.fetch import fetch
from hippo.ledger.entry import Change, Entry, Totals, fingerprint
from hippo.prices import rates
from hippo.sources.id_key import IdKey
from hippo.storage import Store

SQL = Statements(__file__)
_BYTES_FOR_TABLES = 300 * 10**6  # the rest spills to disk
# What `diff` calls a decision's whole effect. A run's effects have several causes.
_ONLY_CAUSE = {
    "withdraw": "withdrawals",
    "undo_withdraw": "withdrawals",
    "purge": "withdrawals",
    "resolve": "resolutions",
    "undo_resolve": "resolutions",
    "upgrade": "upgrade",
}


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
    given = inputs.record(db, retained, revision, change)
    rates.apply(db, revision, staged)
    id_key = IdKey.of(retained) if SQL.first(db, "any_feed") else None
    occasion = compute.Occasion(revision, now.date(), _ONLY_CAUSE.get(change.cause), id_key)
    delivered = compute.staged_rows(staged)

    with open_engine(staged, delivered, _BYTES_FOR_TABLES) as engine:
        compute.declare(engine, staged, given.new_files)
        fetch(db, engine, revision, occasion.today, given, staged)

        compute.find_repeats(engine)
        rereads.link_same_rows(db, engine, retained, change.admitted, set(given.new_files), staged)
        compute.find_lone_claims(engine, occasion)
        # While PostgreSQL stores the results of one step, DuckDB computes the next on another core.
        with ThreadPoolExecutor(1) as thread, store.indexed_afterwards(db, delivered) as unindexed:
            netting = thread.submit(compute.net, engine.cursor(), occasion)
            others = thread.submit(store.in_order, engine.cursor(), revision, "versions", by_id=not unindexed)
            adding_up = thread.submit(compute.add_up, engine.cursor(), occasion)
            store.open_versions(db, store.in_order(engine, revision, "lone_claims", by_id=not unindexed), copies)
            netting.result()
            store.close_versions(db, engine, revision)
            store.open_versions(db, others.result(), copies)
            store.append(db, engine, revision, "repeats", "superseded_rows")
        adding_up.result()
        store.sums(db, engine, revision)

        after = Totals(**SQL.one(db, "totals"))
        _assert_balanced(store.RESULTS.all(engine, "checks")[0], before, after)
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


def _assert_balanced(found: Row, before: Totals, after: Totals) -> None:
    with localcontext(prec=50):
        rise = {name: value - getattr(before, name) for name, value in after}
    assertions = {
        "the rows stored are those staged": found["stored_rows"] == found["staged_rows"],
        "claims moved by those opened less closed": rise["in_scope_claims"] + rise["out_of_scope_claims"]
        == found["more_claims"],
        "reverts moved by those opened less closed": rise["canonical_reverts"] == found["more_reverts"],
        "the causes add up to the change in claims": rise["in_scope_claims"] - rise["reversed_claims"]
        == found["net_claims"],
        "the causes add up to the change in value": rise["non_reversed_value"] == found["net_value"],
        "each file's terms add up to what it holds": not found["unbalanced"],
        "each feed's and month's terms end at its net value": not found["unexplained"],
    }
    if failed := [claim for claim, holds in assertions.items() if not holds]:
        raise store.failed_assertion(failed[0])
