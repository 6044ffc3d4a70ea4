"""The report's closed months, and the files and pharmacies behind a revision's change."""

from hippo.audit import moved_claims
from hippo.db.statements import Connection, Row, Statements

SQL = Statements(__file__)
_MOST_NAMED = 10


def contents(db: Connection, revision: int) -> Row:
    behind, closed_months = [], SQL.all(db, "closed_months")
    if revision > 1:
        moved_claims.declare(db, revision - 1, revision, None)
        behind = SQL.all(db, "behind_the_change", revision=revision, most=_MOST_NAMED)
    return {
        "closed_months": closed_months,
        "moved_files": [row for row in behind if row["by_file"]],
        "moved_pharmacies": [row for row in behind if not row["by_file"]],
        "quarantined": SQL.column(db, "quarantined", revision=revision),
    }
