"""Sort a revision's new records in DuckDB, so that PostgreSQL judges only those that need it.

Most claims are plain: the ledger has never met their ID, and nothing else in the delivery mentions them. They go
straight into their table.
"""

from pathlib import Path
from typing import Any

from psycopg import sql

from hippo.db.columns import BATCH_ROWS, copy_in
from hippo.db.engine import Engine
from hippo.db.statements import Connection, Statements, copy_out, listed
from hippo.ledger import judge, scope
from hippo.ledger.entry import EventKind

SQL = Statements(__file__)


class Delivery:
    """The valid records of one kind, in the Parquet files below a folder. Each method returns how many it stored."""

    def __init__(self, db: Connection, engine: Engine, folder: Path, kind: EventKind, file_ids: list[int]) -> None:
        self._db, self._engine, self._folder, self._kind = db, engine, folder, kind
        paths = sorted(map(str, folder.rglob(f"*{kind}.parquet")))
        self._run("open", paths=listed(paths), ids=listed(file_ids), first=min(file_ids), last=max(file_ids))

    def set_aside(self) -> int:
        """Hand PostgreSQL all but the plain claims."""
        # Asking about every ID costs more than hearing of all that a new ledger has.
        ask = judge.has_events(self._db, self._kind)
        if ask:
            self._copy("offered", "offered")
        self._run("sort", mentioned=self._fetch("mentioned", judge.mentions(self._db, self._kind, ask)))
        first = self._copy(f"{self._kind}_opening", "first_records", with_plain=self._kind == "reverts")
        return first + self._copy(f"{self._kind}_again", "further_records")

    def store_plain_claims(self, revision: int) -> int:
        self._copy("claim_changes", "plain_totals", listed=self._fetch("listed", scope.listed_npis()))
        return self._copy("claims", "plain_claims", revision=revision)

    def _run(self, name: str, **values: Any) -> None:
        self._engine.execute(SQL.compose(name, **values).as_string())

    def _copy(self, table: str, name: str, **values: Any) -> int:
        batches = self._engine.sql(SQL.compose(name, **values).as_string()).to_arrow_reader(BATCH_ROWS)
        return copy_in(self._db, table, batches.schema, batches)

    def _fetch(self, name: str, query: sql.Composable) -> str:
        copy_out(self._db, query, path := self._folder / f"{name}.csv")
        return str(path)
