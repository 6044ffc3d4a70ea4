"""Apply one change to the canonical state. Runs, decisions, `rebuild`, `verify` and upgrades all come through here."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import get_args

from hippo.db.statements import Connection, Row, Statements, identifiers, listed
from hippo.errors import IntegrityError
from hippo.jsonable import json_text
from hippo.ledger import canonical, change_set, judge, movements, pairing, scope
from hippo.ledger.entry import Change, Entry, EventKind, Totals, fingerprint
from hippo.prices import rates

SQL = Statements(__file__)


@dataclass(frozen=True)
class Effect:
    before: Totals
    after: Totals
    changes: Row


def apply(db: Connection, revision: int, change: Change, published_at: datetime, staged: Path) -> Effect:
    """The valid records of the files that are admitted for the first time are Parquet files below `staged`."""
    before = Totals(**(SQL.first(db, "totals_at", revision=revision - 1) or {}))
    change_set.start(db)
    files = SQL.one(db, "record_inputs", revision=revision, change=change.model_dump_json())
    if len(files["new"]) + files["returning"] != len(change.admitted):
        raise IntegrityError(f"Revision {revision} admits a file that is not staged. Run again.")
    scope.apply_snapshot(db, revision)
    rates.apply(db, revision, staged)
    _store_events(db, revision, files["new"], files["reopened"], staged)
    movements.record_claims(db, revision, change.cause, published_at)

    changes = {"admitted_files": len(change.admitted), "withdrawn_files": len(change.withdrawn)}
    effect = Effect(before, movements.totals(db), changes | movements.changes(db, revision, published_at))
    _assert_balanced(effect, movements.net_change(db))
    SQL.run(db, "refresh_statistics")
    return effect


def replay(db: Connection, entry: Entry, entry_text: str, staged: Path) -> Effect:
    effect = apply(db, entry.revision, entry.change, entry.published_at, staged)
    record_revision(db, entry, entry_text, effect)
    return effect


def record_revision(db: Connection, entry: Entry, entry_text: str, effect: Effect) -> None:
    from_entry = entry.model_dump(include={"revision", "ledger_id", "published_at", "actor"})
    from_change = entry.change.model_dump(include={"cause", "reason", "accepted_anomalies"})
    row = {**from_entry, **from_change, **effect.after.model_dump(), "entry": entry_text}
    row |= {"fingerprint": fingerprint(entry_text), "changes": json_text(effect.changes)}
    SQL.run(db, "record_revision", columns=identifiers(row), values=listed(row.values()))


def _store_events(db: Connection, revision: int, new: list[int], reopened: list[int], staged: Path) -> None:
    expected = {row["kind"]: row["records"] for row in SQL.all(db, "valid_records", files=new)}
    deliveries = {}
    with ExitStack() as stack:
        if expected:  # DuckDB and Arrow are slow to import
            from hippo.ledger.delivery import Delivery, engine_for

            engine = stack.enter_context(engine_for(staged))
        # Reverts first: a claim that one of them mentions is not plain.
        for kind in reversed(get_args(EventKind)):
            if kind in expected:
                deliveries[kind] = Delivery(db, engine, staged, kind, new)
                deliveries[kind].set_aside()
            judge.judge(db, kind, revision, new, reopened)
        pairing.pair_reversals(db)
        if "claims" in deliveries:
            stack.enter_context(deliveries["claims"].plain_claims_stored_after(revision))
        canonical.store(db, revision)
        movements.record_reverts(db, revision)
    if {kind: delivery.stored for kind, delivery in deliveries.items()} != expected:
        raise IntegrityError("Nothing was published: the records stored are not those staged. Run `hippo verify`.")


def _net(changes: Row, kind: str) -> int:
    return changes[f"new_{kind}"] - changes[f"retracted_{kind}"]


def _assert_balanced(effect: Effect, moved: Row) -> None:
    rise = {name: value - getattr(effect.before, name) for name, value in effect.after}
    claims = rise["in_scope_claims"] + rise["out_of_scope_claims"]
    assertions = {
        "claims moved by those opened less closed": claims == _net(effect.changes, "claims"),
        "reverts moved by those opened less closed": rise["canonical_reverts"] == _net(effect.changes, "reverts"),
        "the causes add up to the change in claims": rise["in_scope_claims"] - rise["reversed_claims"]
        == moved["claims"],
        "the causes add up to the change in value": rise["non_reversed_value"] == moved["value"],
    }
    if failed := [claim for claim, holds in assertions.items() if not holds]:
        raise IntegrityError(f"Nothing was published, as an assertion failed: {failed[0]}. Run `hippo verify`.")
