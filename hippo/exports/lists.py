"""Results that may be too long for memory, and CSVs for people."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from psycopg import Column, postgres, sql

from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError, file_errors
from hippo.exports.tables import guarded

SQL = Statements(__file__)
_TEXT = postgres.types["text"].oid


def streamed(db: Connection, query: sql.Composable, limit: int | None) -> Iterator[Row]:
    with db.cursor("listed") as rows:
        rows.itersize = 2_000
        yield from rows.execute(SQL.compose("limited", query=query, limit=limit))


def first_rows(db: Connection, query: sql.Composable, count: int) -> list[Row]:
    return SQL.all(db, "limited", query=query, limit=count)


def write_csv(db: Connection, query: sql.Composable, target: str | Path) -> tuple[str, int]:
    """Returns the file's full path, and the number of rows. A query that fails leaves an earlier file as it was."""
    path = Path(target).expanduser().absolute()
    if not path.parent.is_dir():
        raise ConfigError(f"There is no folder {path.parent}. Give --csv a file on this machine.")
    with file_errors(), tempfile.TemporaryFile() as whole:
        rows = copy_csv(db, query, whole)
        whole.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(whole, file)
    return str(path), rows


def copy_csv(db: Connection, query: sql.Composable, file: IO[bytes]) -> int:
    """With a header, and with text guarded against formulas. Returns the number of rows."""
    described = SQL.run(db, "limited", query=query, limit=0).description or ()
    cursor = db.cursor()
    with cursor.copy(SQL.compose("copy", columns=sql.SQL(", ").join(map(_shown, described)), query=query)) as copy:
        file.writelines(copy)
    return cursor.rowcount


def _shown(column: Column) -> sql.Composable:
    name = sql.Identifier(column.name)
    return SQL.compose("named", value=guarded(column.name), name=name) if column.type_code == _TEXT else name
