"""Apply one change to the canonical state. Runs, decisions, `rebuild` and `verify` all come through here."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from psycopg import sql

from hippo.db.statements import Connection, Row, Statements, identifiers
from hippo.errors import DataError, IntegrityError
from hippo.jsonable import json_text
from hippo.ledger import judge, parts, totals
from hippo.ledger.entry import Change, Entry, Totals, fingerprint

SQL = Statements(__file__)

# What `diff` calls a decision's whole effect. A run's effects have several causes.
_DECISIONS = {
    "withdraw": "withdrawals",
    "undo_withdraw": "withdrawals",
    "resolve": "resolutions",
    "undo_resolve": "resolutions",
}


@dataclass(frozen=True)
class Effect:
    before: Totals
    after: Totals
    changes: Row
    new_files: list[Row]  # path, records, invalid, conflicted


def apply(db: Connection, revision: int, change: Change, published_at: datetime) -> Effect:
    before = Totals(**(SQL.first(db, "totals_at", revision=revision - 1) or {}))
    removed = _record_inputs(db, revision, change)
    if not SQL.one(db, "replace_snapshot", revision=revision)["pharmacies"]:
        raise DataError(
            "This would leave the ledger without any pharmacy, and an empty snapshot is always refused. "
            "Run a file with rows of npi and chain first (--pharmacy-dir)."
        )
    new_files = judge.judge_events(db, revision, removed, change.resolution)

    parts.collect_changes(db, revision)
    standing = {"revision": revision, "daily_totals": parts.daily_totals()}
    SQL.run(db, "record_movements", **standing, today=published_at, decision=_DECISIONS.get(change.cause))
    SQL.run(db, "record_changed_months", **standing)
    changes = SQL.one(db, "changes", revision=revision, admitted=len(change.admitted), withdrawn=len(change.withdrawn))
    parts.add_changes(db, revision)
    totals.add_changes(db, revision)
    after = Totals(**SQL.one(db, "totals", reverts=before.canonical_reverts + _net(changes, "reverts")))

    effect = Effect(before, after, changes, new_files)
    _assert_balanced(effect, SQL.one(db, "moved", revision=revision))
    SQL.run(db, "refresh_statistics")
    return effect


def record_revision(db: Connection, entry: Entry, entry_text: str, effect: Effect) -> None:
    from_entry = entry.model_dump(include={"revision", "ledger_id", "published_at", "actor"})
    from_change = entry.change.model_dump(include={"cause", "reason", "accepted_anomalies"})
    row = {**from_entry, **from_change, **effect.after.model_dump(), "entry": entry_text}
    row |= {"fingerprint": fingerprint(entry_text), "changes": json_text(effect.changes)}
    SQL.run(db, "record_revision", columns=identifiers(row), values=sql.SQL(", ").join(map(sql.Literal, row.values())))


def _record_inputs(db: Connection, revision: int, change: Change) -> list[int]:
    """Returns the IDs of the files that stop counting."""
    values: dict[str, Any] = {"revision": revision, "change": change.model_dump_json()}
    removed = SQL.column(db, "withdraw", **values)
    admitted = SQL.column(db, "admit", **values)
    if len(admitted) != len(change.admitted):
        raise IntegrityError(f"Revision {revision} admits a file that is not staged. Run again.")
    if change.resolution:
        SQL.run(db, "resolve", revision=revision, **change.resolution.model_dump())
    return removed


def _net(changes: Row, kind: str) -> int:
    return changes[f"new_{kind}"] - changes[f"retracted_{kind}"]


def _claims(ledger: Totals) -> int:
    return ledger.in_scope_claims + ledger.out_of_scope_claims


def _assert_balanced(effect: Effect, moved: Row) -> None:
    before, after = effect.before, effect.after
    assertions = {
        "claims in the totals equal claims opened less claims closed": (
            _claims(after) - _claims(before) == _net(effect.changes, "claims")
        ),
        "the causes add up to the change in claims": (
            (after.in_scope_claims - after.reversed_claims) - (before.in_scope_claims - before.reversed_claims)
            == moved["claims"]
        ),
        "the causes add up to the change in value": (
            after.non_reversed_value - before.non_reversed_value == moved["value"]
        ),
    }
    if failed := [claim for claim, holds in assertions.items() if not holds]:
        raise IntegrityError(f"Nothing was published, as an assertion failed: {failed[0]}. Run `hippo verify`.")
