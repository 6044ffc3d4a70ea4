"""The files that wait in quarantine."""

from hippo.db.statements import Connection, Row, Statements
from hippo.request import OPTIONS

SQL = Statements(__file__)


def waiting_files(db: Connection) -> list[Row]:
    """Each one's path, sha256, cause and reason, and the revision that the ledger was at when it was first left out."""
    return SQL.all(db, "waiting", sources=[option.name for option in OPTIONS if option.source])
