"""Results that may be too long for memory, and CSVs for people."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from psycopg import Column, postgres, sql

from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError, file_errors

SQL = Statements(__file__)
FORMULA_GUARD = "Text that starts with =, +, - or @ is preceded by an apostrophe, so that spreadsheets don't run it."
_TEXT = postgres.types["text"].oid


def streamed(db: Connection, query: sql.Composable, limit: int | None) -> Iterator[Row]:
    with db.cursor("listed") as rows:
        rows.itersize = 2_000
        yield from rows.execute(SQL.compose("limited", query=query, limit=limit))


def write_csv(db: Connection, query: sql.Composable, target: str | Path) -> tuple[str, int]:
    """With a header, and with text guarded against formulas. Returns the file's full path, and the number of rows."""
    path = csv_path(target)
    described = SQL.run(db, "limited", query=query, limit=0).description or ()
    statement, cursor = (
        SQL.compose("copy", columns=sql.SQL(", ").join(map(_shown, described)), query=query),
        db.cursor(),
    )
    with file_errors(), tempfile.TemporaryFile() as whole:  # a query that fails leaves an earlier file as it was
        with cursor.copy(statement) as copy:
            whole.writelines(copy)
        whole.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(whole, file)
    return str(path), cursor.rowcount


def csv_path(target: str | Path) -> Path:
    path = Path(target).expanduser().absolute()
    if not path.parent.is_dir():
        raise ConfigError(f"There is no folder {path.parent}. Give --csv a file on this machine.")
    return path


def _shown(column: Column) -> sql.Composable:
    name = sql.Identifier(column.name)
    return (
        SQL.compose("named", value=SQL.compose("guarded", column=name), name=name)
        if column.type_code == _TEXT
        else name
    )
