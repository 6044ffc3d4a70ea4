"""Write the compute step's results: close the versions that ended, and copy in the new ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg import sql

from hippo.db.columns import Batches, batches_of, copy_batches_in, copy_from_engine
from hippo.db.engine import Engine, EngineStatements, Rows
from hippo.db.statements import Connection, Statements, identifiers
from hippo.errors import IntegrityError
from hippo.ledger import handover
from hippo.ledger.core.columns import LISTS

SQL = Statements(__file__)
RESULTS = EngineStatements(Path(__file__).with_name("results"), **LISTS)
_MANY_ROWS = 20_000


@contextmanager
def indexed_afterwards(db: Connection, delivered: list[Rows]) -> Iterator[bool]:
    """A large first load runs without the indexes of `records`. If it fails, the rollback brings them back."""
    unindexed = sum(rows.number for rows in delivered) >= _MANY_ROWS and SQL.one(db, "unindex")["done"]
    yield unindexed
    if unindexed:
        SQL.run(db, "index")


def close_versions(db: Connection, engine: Engine, revision: int) -> None:
    SQL.run(db, "declare")
    ended = copy_from_engine(db, "ended_records", engine, RESULTS.text("ended_records"))
    copy_from_engine(db, "changed_disputes", engine, RESULTS.text("changed_disputes"))
    if SQL.run(db, "close_versions", revision=revision).rowcount != ended:
        raise failed_assertion("each record has one current version")
    SQL.run(db, "finish")


def append(db: Connection, engine: Engine, revision: int, *tables: str) -> None:
    for table in tables:
        copy_from_engine(db, table, engine, RESULTS.text(table, revision=revision))


def sums(db: Connection, engine: Engine, revision: int) -> None:
    append(db, engine, revision, "file_totals", "changed_months")
    for table in ("balances", "movements", "restatements", "unlisted_movements", "revert_movements"):
        copy_from_engine(db, table, engine, RESULTS.text("of_revision", table=sql.Identifier(table), revision=revision))


def in_order(engine: Engine, revision: int, source: str, by_id: bool) -> Batches:
    """Columns that are empty throughout are left out, since each costs time to sort, encode and parse."""
    (filled,) = RESULTS.all(engine, f"filled_in_{source}")
    columns = identifiers(name for name, values in filled.items() if values or name == "id")
    query = RESULTS.text("records", source=sql.Identifier(source), columns=columns, revision=revision, by_id=by_id)
    return batches_of(engine, query)


def open_versions(db: Connection, versions: Batches, copies: Path | None) -> None:
    copy_batches_in(db, "records", handover.copying(versions, copies))


def failed_assertion(claim: str) -> IntegrityError:
    return IntegrityError(f"Nothing was published, as an assertion failed: {claim}. Run `hippo verify`.")
