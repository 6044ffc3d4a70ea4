"""Write the compute step's results: close the versions that ended, and copy in the new ones."""

from pathlib import Path

from psycopg import sql

from hippo.db.columns import copy_from_engine
from hippo.db.engine import Engine, EngineStatements
from hippo.db.statements import Connection, Row, Statements, identifiers
from hippo.errors import IntegrityError
from hippo.ledger.core.columns import LISTS

SQL = Statements(__file__)
RESULTS = EngineStatements(Path(__file__).with_name("results"), **LISTS)
_MANY_CLAIMS = 50_000  # from here on, a first load builds its indexes afterwards
# Each takes the rows of the query of its name.
_ONLY_ADDED_TO = (
    "repeats",
    "superseded_rows",
    "file_totals",
    "balances",
    "movements",
    "restatements",
    "unlisted_movements",
    "revert_movements",
    "changed_months",
)


def lone_claims(db: Connection, engine: Engine, revision: int) -> None:
    (filled,) = RESULTS.all(engine, "filled_in_lone_claims")
    unindexed = filled["id"] >= _MANY_CLAIMS and SQL.one(db, "unindex")["done"]
    _open_versions(db, engine, revision, "lone_claims", filled)
    if unindexed:
        SQL.run(db, "index")


def the_rest(db: Connection, engine: Engine, revision: int) -> None:
    SQL.run(db, "declare")
    ended = copy_from_engine(db, "ended_records", engine, RESULTS.text("ended_records"))
    copy_from_engine(db, "changed_disputes", engine, RESULTS.text("changed_disputes"))
    if SQL.one(db, "close_versions", revision=revision)["closed"] != ended:
        raise failed_assertion("each record has one current version")
    _open_versions(db, engine, revision, "versions", *RESULTS.all(engine, "filled_in_versions"))
    for table in _ONLY_ADDED_TO:
        copy_from_engine(db, table, engine, RESULTS.text(table, revision=revision))
    SQL.run(db, "finish", revision=revision)


def _open_versions(db: Connection, engine: Engine, revision: int, source: str, filled: Row) -> None:
    """Columns that are empty throughout are left out, since each costs time to sort, encode and parse."""
    if columns := [name for name, values in filled.items() if values]:
        query = RESULTS.text("records", source=sql.Identifier(source), columns=identifiers(columns), revision=revision)
        copy_from_engine(db, "records", engine, query)


def failed_assertion(claim: str) -> IntegrityError:
    return IntegrityError(f"Nothing was published, as an assertion failed: {claim}. Run `hippo verify`.")
