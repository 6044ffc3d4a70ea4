"""CSV from DuckDB, with the same bytes as from PostgreSQL."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from duckdb.sqltypes import DuckDBPyType
from psycopg import sql

from hippo.db.engine import Engine, EngineStatements
from hippo.exports import lists

SQL = EngineStatements(__file__)
_QUICK_DIGITS = 18


def header(names: Iterable[str]) -> bytes:
    guarded = ("'" * name.startswith(("=", "+", "-", "@")) + name for name in names)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(guarded)
    return text.getvalue().encode()


def write_rows(engine: Engine, view: str, target: Path, is_text: Sequence[bool]) -> int:
    """Without a header. Text is guarded against formulas. Returns the number of rows."""
    columns = enumerate(zip(engine.view(view).types, is_text, strict=True), 1)
    fields = sql.SQL(", ',', ").join(_field(sql.SQL(f"#{place}"), *column) for place, column in columns)
    ((rows,),) = SQL.run(engine, "write", fields=fields, view=sql.Identifier(view), path=str(target)).fetchall()
    return rows


def _field(column: sql.SQL, type_: DuckDBPyType, is_text: bool) -> sql.Composable:
    if is_text:
        text = column + sql.SQL("::VARCHAR")
        return sql.SQL(SQL.text("text", text=text, guarded=lists.SQL.compose("guarded", column=text)))
    digits: dict[str, Any] = dict(type_.children) if type_.id == "decimal" else {}
    if digits and digits["precision"] > _QUICK_DIGITS > digits["scale"]:
        return sql.SQL(SQL.text("long_decimal", number=column, digits=_QUICK_DIGITS, scale=digits["scale"]))
    return column
