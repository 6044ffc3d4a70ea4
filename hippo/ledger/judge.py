"""Decide which claims and reverts are canonical. The work follows the size of the change, not of the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hippo.db.statements import Connection, Row, Statements
from hippo.errors import IntegrityError
from hippo.ledger import canonical
from hippo.ledger.entry import Resolution
from hippo.ledger.tables import EventKind, names_for

SQL = Statements(__file__)


def judge_events(db: Connection, revision: int, removed: list[int], resolution: Resolution | None) -> list[Row]:
    """Open and close canonical versions, and leave them in the `*_opening` and `*_closing` tables.

    Returns the newly admitted files, with how many of their records are invalid or in conflict.
    """
    # Reverts first: a claim's version says if it is reversed.
    revert_files = _judge_kind(db, "reverts", resolution, revision=revision, removed=removed)
    canonical.store_reverts(db, revision)
    claim_files = _judge_kind(db, "claims", resolution, revision=revision, removed=removed)
    canonical.store_claims(db, revision, sum(file["records"] for file in claim_files))
    return revert_files + claim_files


def _judge_kind(db: Connection, kind: EventKind, resolution: Resolution | None, **values: Any) -> list[Row]:
    values["decided"] = [resolution.id] if resolution and resolution.kind == kind else []
    values |= names_for(kind)
    files = {file["id"]: file for file in SQL.all(db, "new_files", **values)}
    values |= {"admitted": list(files), "first": min(files, default=0), "last": max(files, default=0)}
    values |= {name: SQL.compose(name, **values) for name in ("admitted_files", "invalid_events", "is_reversed")}

    SQL.run(db, "create_scratch", **values)
    staged = sum(file["records"] - file["invalid"] for file in files.values())
    with _reading_evidence(db):
        found = SQL.run(db, "collect_new_records", **values).rowcount
        if found < staged:
            found += SQL.one(db, "collect_repeats", **values)["repeats"]
    if found != staged:
        raise IntegrityError(f"Nothing was published: the {kind} in evidence are not those staged. Run `hippo verify`.")
    SQL.run(db, "take_known", **values)
    if SQL.one(db, "find_contested", **values)["contested"]:
        if values["removed"]:
            SQL.run(db, "reread_evidence", **values)
        SQL.run(db, "judge_contested", **values)
        with _reading_evidence(db):
            for row in SQL.all(db, "records_in_conflict", **values):
                files[row["file_id"]]["conflicted"] = row["records"]
    return list(files.values())


@contextmanager
def _reading_evidence(db: Connection) -> Iterator[None]:
    """The planner can't know that a run's files lie together, nor always how large they are."""
    SQL.run(db, "allow_scans_and_loops", allowed="off")
    yield
    SQL.run(db, "allow_scans_and_loops", allowed="on")
