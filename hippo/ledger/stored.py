"""Write records from the database as Parquet, in the form that staging gives them."""

from pathlib import Path

import pyarrow as pa
from psycopg import sql

from hippo.db.engine import open_engine
from hippo.db.statements import Connection, Statements, copy_out
from hippo.request import Kind
from hippo.sources.schemas import DECIMAL, MOMENT, SCHEMAS

SQL = Statements(__file__)
_TYPES = {pa.int32(): "INTEGER", pa.string(): "VARCHAR", DECIMAL: "DECIMAL(20,6)", MOMENT: "TIMESTAMPTZ"}
_TYPES |= {pa.date32(): "DATE", pa.bool_(): "BOOLEAN"}


def as_staged(db: Connection, kind: Kind, records: sql.Composable, folder: Path) -> None:
    """Columns that the query `records` lacks are null."""
    present = [column.name for column in SQL.run(db, "no_rows", records=records).description or ()]
    types = {field.name: "UUID" if field.type == pa.uuid() else _TYPES[field.type] for field in SCHEMAS[kind]}
    copy_out(db, records, text := folder / f"{kind}.csv")
    with open_engine(folder) as engine:
        dialect = {"header": False, "auto_detect": False, "delimiter": ",", "quotechar": '"', "escapechar": '"'}
        given = {name: types[name] for name in present}
        table = engine.read_csv(str(text), columns=given, hive_partitioning=False, **dialect)  # type: ignore[arg-type]
        columns = (f'"{name}"' if name in present else f'NULL::{type_} AS "{name}"' for name, type_ in types.items())
        table.project(", ".join(columns)).write_parquet(str(text.with_suffix(".parquet")))
    text.unlink()
