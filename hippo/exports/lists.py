"""Results that may be too long for memory, and CSVs for people."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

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
    described = SQL.run(db, "limited", query=query, limit=0).description or ()
    statement = SQL.compose("copy", columns=sql.SQL(", ").join(map(_shown, described)), query=query)
    with replacing(path := csv_path(target)) as file, (cursor := db.cursor()).copy(statement) as copy:
        file.writelines(copy)
    return str(path), cursor.rowcount


def csv_path(target: str | Path) -> Path:
    path = Path(target).expanduser().absolute()
    if not path.parent.is_dir():
        raise ConfigError(f"There is no folder {path.parent}. Give --csv a file on this machine.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears only once it is whole, so a query that fails leaves an earlier one as it was."""
    with file_errors():
        if path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as file:
                yield file
            return
        real = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".hippo-", dir=real.parent) as folder:
            with (whole := Path(folder, real.name)).open("wb") as file:
                yield file
            if real.exists():
                shutil.copymode(real, whole)
            whole.replace(real)


def _shown(column: Column) -> sql.Composable:
    name = sql.Identifier(column.name)
    return (
        SQL.compose("named", value=SQL.compose("guarded", column=name), name=name)
        if column.type_code == _TEXT
        else name
    )
