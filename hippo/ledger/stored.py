"""Records that are in the database, as the Parquet that staging would have made of them."""

from pathlib import Path

from psycopg import sql

from hippo.db.columns import copy_to_engine
from hippo.db.engine import open_engine
from hippo.db.statements import Connection, Statements, identifiers
from hippo.request import Kind
from hippo.sources.schemas import SCHEMAS

SQL = Statements(__file__)


def as_staged(db: Connection, kind: Kind, records: sql.Composable, folder: Path) -> None:
    """Columns that the query `records` lacks are null."""
    present = [column.name for column in SQL.run(db, "no_rows", records=records).description or ()]
    with open_engine(folder) as engine:
        engine.from_arrow(SCHEMAS[kind].empty_table()).create("staged")
        engine.execute(sql.SQL("CREATE TABLE given AS SELECT {} FROM staged").format(identifiers(present)).as_string())
        copy_to_engine(db, records, engine, "given")
        engine.sql("FROM staged UNION ALL BY NAME FROM given").write_parquet(str(folder / f"{kind}.parquet"))
