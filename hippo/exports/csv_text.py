"""CSV from DuckDB, with the same bytes as from PostgreSQL."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from psycopg import sql

from hippo.db.engine import Engine, EngineStatements
from hippo.exports import lists

SQL = EngineStatements(__file__)


def header(names: Iterable[str]) -> bytes:
    guarded = ("'" * name.startswith(("=", "+", "-", "@")) + name for name in names)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(guarded)
    return text.getvalue().encode()


def write_rows(engine: Engine, view: str, target: Path, is_text: Sequence[bool]) -> int:
    """Without a header. Text is guarded against formulas. Returns the number of rows."""
    fields = sql.SQL(", ").join(_field(sql.SQL(f"#{place}"), text) for place, text in enumerate(is_text, 1))
    ((rows,),) = SQL.run(engine, "write", fields=fields, view=sql.Identifier(view), path=str(target)).fetchall()
    return rows


def _field(column: sql.SQL, is_text: bool) -> sql.Composable:
    guarded = lists.SQL.compose("guarded", column=column + sql.SQL("::VARCHAR"))
    return sql.SQL(SQL.text("field", text=guarded)) if is_text else column
