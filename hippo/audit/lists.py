"""Results that may be too long for memory, and CSVs for people."""

from collections.abc import Iterator
from pathlib import Path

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


def write_csv(db: Connection, query: sql.Composable, target: str | Path) -> str:
    """With a header, and with text guarded against formulas. Returns the file's full path."""
    path = Path(target).expanduser().absolute()
    if not path.parent.is_dir():
        raise ConfigError(f"There is no folder {path.parent}. Give --csv a file on this machine.")
    described = SQL.run(db, "limited", query=query, limit=0).description or ()
    columns = sql.SQL(", ").join(map(_shown, described))
    statement = SQL.compose("copy", columns=columns, query=query)
    with file_errors(), path.open("wb") as file, db.cursor().copy(statement) as copy:
        file.writelines(copy)
    return str(path)


def _shown(column: Column) -> sql.Composable:
    name = sql.Identifier(column.name)
    return SQL.compose("named", value=guarded(column.name), name=name) if column.type_code == _TEXT else name
