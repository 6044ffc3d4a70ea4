"""Apply the pharmacy snapshot. Scope is a look-up, so a new snapshot rewrites no claim."""

from psycopg import sql

from hippo.db.statements import Connection, Statements
from hippo.errors import NoPharmacies

SQL = Statements(__file__)


def apply_snapshot(db: Connection, revision: int) -> None:
    files = SQL.one(db, "snapshot_files", revision=revision)
    if files["only_nadac"] or (files["now"] and files["now"] == files["before"]):
        return
    if not SQL.one(db, "replace_pharmacies", revision=revision, files=files["now"])["any"]:
        raise NoPharmacies(
            "This would leave the ledger without any pharmacy, and an empty snapshot is always refused. "
            "Run a file with rows of npi and chain first (--pharmacy-dir)."
        )
    SQL.run(db, "move_claims", revision=revision)


def listed_npis() -> sql.Composed:
    return SQL.compose("listed_npis")
