"""Decide which claims and reverts are canonical. The work follows the size of the change, not of the ledger."""

from hippo.db.statements import Connection, Row, Statements
from hippo.ledger.entry import Resolution
from hippo.ledger.tables import EVENT_KINDS, names_for

SQL = Statements(__file__)


def judge_events(
    db: Connection, revision: int, admitted: list[int], removed: list[int], resolution: Resolution | None
) -> list[Row]:
    """Open and close canonical versions, and leave them in the `*_opening` and `*_closing` tables.

    Returns how many records of each newly admitted file are invalid or in conflict.
    """
    new_files = []
    for kind in EVENT_KINDS:
        decided = [resolution.id] if resolution and resolution.kind == kind else []
        values = {"revision": revision, "admitted": admitted, "removed": removed, "decided": decided, **names_for(kind)}
        SQL.run(db, "create_scratch", **values)
        SQL.run(db, "collect_new_records", **values)
        if SQL.one(db, "find_contested", **values)["contested"]:
            if removed:
                SQL.run(db, "reread_evidence", **values)
            SQL.run(db, "judge_contested", **values)
        new_files += SQL.all(db, "new_files", **values)
    SQL.run(db, "store_reverts", revision=revision)
    SQL.run(db, "store_claims", revision=revision)
    return new_files
