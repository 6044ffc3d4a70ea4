"""Fill the compute step's tables from PostgreSQL. The work follows the size of the change, not of the ledger."""

from datetime import date
from pathlib import Path
from typing import Any

from hippo.db.columns import copy_from_engine, copy_to_engine, copy_to_parquet
from hippo.db.engine import Engine, EngineStatements, open_parquet
from hippo.db.statements import Connection, Statements
from hippo.ledger.core.columns import LISTS
from hippo.ledger.core.inputs import Inputs

SQL = Statements(__file__)
ASKING = EngineStatements(Path(__file__).with_name("asking"), **LISTS)


class Fetch:
    def __init__(self, db: Connection, engine: Engine, revision: int) -> None:
        self._db, self._engine, self._revision = db, engine, revision

    def everything(self, inputs: Inputs, today: date, path: Path) -> None:
        self._run("declare")
        for table in ("files", "stored_totals", "latest_days", "closed_months"):
            self._load(table, today=today)
        # An empty ledger has no IDs to look up, so skip sending them.
        if SQL.one(self._db, "ledger")["has_ids"]:
            self._send("wanted", "delivered_keys")
        self._run("want_others")
        if inputs.relisted:
            self._run("want_relisted")
        self._run("find_records")
        if copy_to_parquet(self._db, SQL.compose("stored_records", **LISTS), self._engine, "fetched_records", path):
            open_parquet(self._engine, "stored_records", [str(path)])
        for table in ("invalid", "stored_disputes", "superseded_rows"):
            self._load(table)
        self._run("plan_freely")
        if self._send("wanted_blocks", "blocks"):
            self._load("stored_repeats")
        if self._load("resolved_ids"):
            self._send("resolved_rows", "resolved_rows")
            self._load("decided")
        self._run("finish")
        if ASKING.all(self._engine, "any_claims"):
            self._load("pharmacies")

    def _run(self, name: str) -> None:
        SQL.run(self._db, name, revision=self._revision)

    def _send(self, table: str, query: str) -> int:
        return copy_from_engine(self._db, table, self._engine, ASKING.text(query))

    def _load(self, table: str, **values: Any) -> int:
        query = SQL.compose(table, revision=self._revision, **LISTS, **values)
        return copy_to_engine(self._db, query, self._engine, table)
