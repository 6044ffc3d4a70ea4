"""Fill the compute step's tables from PostgreSQL. The work follows the size of the change, not of the ledger."""

from datetime import date
from pathlib import Path

from hippo.db.columns import copy_from_engine, copy_to_engine, copy_to_parquet
from hippo.db.engine import Engine, EngineStatements, open_parquet
from hippo.db.statements import Connection, Statements
from hippo.ledger.core.columns import LISTS

SQL = Statements(__file__)
ASKING = EngineStatements(Path(__file__).with_name("asking"), **LISTS)


def fetch(db: Connection, engine: Engine, revision: int, today: date, folder: Path) -> None:
    ledger = SQL.one(db, "declare", revision=revision)
    values = {"revision": revision, "today": today, **ledger, **LISTS}

    def load(*tables: str) -> int:
        return sum(copy_to_engine(db, SQL.compose(table, **values), engine, table) for table in tables)

    def send(table: str) -> int:
        return copy_from_engine(db, table, engine, ASKING.text(table))

    load("files", "stored_totals", "latest_days", "closed_months", "relisted_months")
    # An empty ledger has no IDs to look up, so skip sending them.
    if ledger["has_ids"]:
        send("wanted")
    SQL.run(db, "want_others", **values)
    SQL.run(db, "plan", scan=(scan := SQL.one(db, "size")["scan"]), look_up=not scan)
    SQL.run(db, "find_records", look_up=not scan, **values)
    if paths := copy_to_parquet(db, SQL.compose("stored_records", **LISTS), engine, "stored_records", folder):
        open_parquet(engine, "stored_records", paths)
    load("invalid", "stored_disputes", "superseded_rows")
    SQL.run(db, "plan", scan=True, look_up=True)
    if send("wanted_blocks"):
        load("stored_repeats")
    if load("resolved_ids"):
        send("resolved_rows")
        load("decided")
    SQL.run(db, "finish")
    if ASKING.all(engine, "any_claims"):
        load("pharmacies")
