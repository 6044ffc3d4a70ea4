"""CSV from DuckDB, with the same bytes as from PostgreSQL."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from duckdb.sqltypes import DuckDBPyType
from psycopg import sql

from hippo.db.engine import Engine, EngineStatements, reader_errors
from hippo.exports import lists

SQL = EngineStatements(__file__)
_QUICK_DIGITS = 18
_ROWS_AT_ONCE = 2**11


def header(names: Iterable[str]) -> bytes:
    guarded = ("'" * name.startswith(("=", "+", "-", "@")) + name for name in names)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(guarded)
    return text.getvalue().encode()


def lines(engine: Engine, view: str, is_text: Sequence[bool]) -> Iterator[tuple[int, bytes]]:
    """Some rows at a time, after their number. There is no header, and text is guarded against formulas."""
    columns = enumerate(zip(engine.view(view).types, is_text, strict=True), 1)
    fields = sql.SQL(", ',', ").join(_field(sql.SQL(f"#{place}"), *column) for place, column in columns)
    query = engine.sql(SQL.text("lines", fields=fields, view=sql.Identifier(view)))
    with reader_errors():
        for batch in query.to_arrow_reader(_ROWS_AT_ONCE):
            yield len(batch), batch[0].buffers()[2]  # Arrow keeps a column's texts end to end


def _field(column: sql.SQL, type_: DuckDBPyType, is_text: bool) -> sql.Composable:
    if is_text:
        text = column + sql.SQL("::VARCHAR")
        return sql.SQL(SQL.text("text", text=text, guarded=lists.SQL.compose("guarded", column=text)))
    digits: dict[str, Any] = dict(type_.children) if type_.id == "decimal" else {}
    if digits and digits["precision"] > _QUICK_DIGITS > digits["scale"]:
        return sql.SQL(SQL.text("long_decimal", number=column, digits=_QUICK_DIGITS, scale=digits["scale"]))
    return column
