"""Sort a revision's new records in DuckDB, so that PostgreSQL judges only those that need it.

Most claims are plain: the ledger has never met their ID, and nothing else in the delivery mentions them. They go
straight into their table.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa
import pyarrow.parquet as pq
from psycopg import sql

from hippo.db.columns import BATCH_ROWS, copy_in, copy_parquet_in
from hippo.db.engine import Engine, Rows, open_engine
from hippo.db.statements import Connection, Statements, copy_out, listed
from hippo.ledger import judge, scope
from hippo.ledger.entry import EventKind

SQL = Statements(__file__)


def engine_for(folder: Path) -> AbstractContextManager[Engine]:
    """With room for the records below the folder."""
    files = (pq.read_metadata(path) for kind in get_args(EventKind) for path in _staged(folder, kind))
    groups = (file.row_group(number) for file in files for number in range(file.num_row_groups))
    return open_engine(folder, [Rows(group.num_rows, group.total_byte_size) for group in groups])


def _staged(folder: Path, kind: EventKind) -> list[str]:
    return sorted(map(str, folder.rglob(f"*{kind}.parquet")))


class Delivery:
    """The valid records of one kind, in the Parquet files below a folder."""

    def __init__(self, db: Connection, engine: Engine, folder: Path, kind: EventKind, file_ids: list[int]) -> None:
        self._db, self._engine, self._folder, self._kind = db, engine, folder, kind
        self.stored = 0
        pa.default_memory_pool().release_unused()  # what staging in this process has left
        paths = _staged(folder, kind)
        self._run("open", paths=listed(paths), ids=listed(file_ids), first=min(file_ids), last=max(file_ids))

    def set_aside(self) -> None:
        """Hand PostgreSQL all but the plain claims."""
        # Asking about every ID costs more than hearing of all that a new ledger has.
        ask = judge.has_events(self._db, self._kind)
        if ask:
            self._copy("offered", "offered")
        self._run("sort", mentioned=self._fetch("mentioned", judge.mentions(self._db, self._kind, ask)))
        self.stored += self._copy(f"{self._kind}_opening", "first_records")
        self.stored += self._copy(f"{self._kind}_again", "further_records")

    @contextmanager
    def plain_claims_stored_after(self, revision: int) -> Iterator[None]:
        """DuckDB sorts them while PostgreSQL does the block's work."""
        listed_npis = self._fetch("listed", scope.listed_npis())
        keys = self._folder / "keys.parquet"

        def prepare() -> tuple[pa.Table, pa.RecordBatchReader, list[pa.RecordBatch]]:
            totals = self._batches("plain_totals", listed=listed_npis).read_all()
            self._run("write_keys", revision=revision, path=str(keys))
            claims = self._batches("plain_claims", revision=revision)
            return totals, claims, list(islice(claims, 1))

        with ThreadPoolExecutor(1) as thread:
            prepared = thread.submit(prepare)
            yield
            totals, claims, first = prepared.result()
        copy_in(self._db, "claim_changes", totals.schema, totals.to_batches())
        self.stored += copy_in(self._db, "claims", claims.schema, chain(first, claims))
        copy_parquet_in(self._db, "claim_keys", keys)

    def _run(self, name: str, **values: Any) -> None:
        self._engine.execute(SQL.compose(name, kind=self._kind, **values).as_string())

    def _batches(self, name: str, **values: Any) -> pa.RecordBatchReader:
        return self._engine.sql(SQL.compose(name, kind=self._kind, **values).as_string()).to_arrow_reader(BATCH_ROWS)

    def _copy(self, table: str, name: str, **values: Any) -> int:
        batches = self._batches(name, **values)
        return copy_in(self._db, table, batches.schema, batches)

    def _fetch(self, name: str, query: sql.Composable) -> str:
        copy_out(self._db, query, path := self._folder / f"{name}.csv")
        return str(path)
