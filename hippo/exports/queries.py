"""A view's CSV in DuckDB, with exact types."""

from pathlib import Path

from psycopg import sql

from hippo.db.engine import Engine, open_engine
from hippo.db.statements import Row
from hippo.exports.catalog import CATALOG

_TYPES = {
    "boolean": "BOOLEAN",
    "code": "VARCHAR",
    "count": "BIGINT",
    "date": "DATE",
    "decimal": "DECIMAL(38,6)",
    "json": "VARCHAR",
    "rate": "DECIMAL(10,9)",
    "text": "VARCHAR",
    "timestamp": "TIMESTAMPTZ",
    "uuid": "VARCHAR",  # Redshift and older Trino can't read Parquet's UUID type
}


def open_csv(engine: Engine, view: str, path: Path) -> None:
    """Make the view's CSV a view of the same name in DuckDB."""
    columns = {name: _TYPES[column.type] for name, column in CATALOG.views[view].columns.items()}
    dialect = {"header": True, "auto_detect": False, "delimiter": ",", "quotechar": '"', "escapechar": '"'}
    # DuckDB would take a folder named like `month=2024-03` for a column.
    table = engine.read_csv(str(path), columns=columns, hive_partitioning=False, **dialect)  # type: ignore[arg-type]
    table.create_view(view)


def query_csv(view: str, path: Path, query: sql.Composable, scratch: Path | None = None) -> list[Row]:
    """The query reads the file under the view's name."""
    with open_engine(scratch or path.parent) as engine:
        open_csv(engine, view, path)
        result = engine.execute(query.as_string())
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
