"""The report's closed months, and the files and pharmacies behind a revision's change."""

from hippo.audit import moved_claims
from hippo.db.statements import Connection, Row, Statements
from hippo.figures import reconciliation_lines
from hippo.ledger import quarantine
from hippo.ledger.reconciliation import Selection, Statement

SQL = Statements(__file__)
_MOST_NAMED = 10


def contents(db: Connection, revision: int) -> Row:
    behind, closed_months = [], [_explained(db, month, revision) for month in SQL.all(db, "closed_months")]
    if revision > 1:
        moved_claims.declare(db, revision - 1, revision, None)
        behind = SQL.all(db, "behind_the_change", revision=revision, most=_MOST_NAMED)
    still_out = (file["path"] for file in quarantine.waiting_files(db) if file["since_revision"] <= revision)
    return {
        "closed_months": closed_months,
        "moved_files": [row for row in behind if row["by_file"]],
        "moved_pharmacies": [row for row in behind if not row["by_file"]],
        "quarantined": sorted({*SQL.column(db, "quarantined", revision=revision), *still_out}),
    }


def _explained(db: Connection, closed: Row, revision: int) -> Row:
    """With why it has moved since its close, and its reconciliation now."""
    return closed | {
        "causes": moved_claims.causes(db, closed["closed_revision"], revision, closed["month"]),
        "reconciliation": reconciliation_lines(Statement(db, Selection(month=closed["month"])).terms()),
    }
