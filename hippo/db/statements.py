"""Named statements from `.sql` files."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

Row = dict[str, Any]
Connection = psycopg.Connection[Row]


class Statements:
    """The statements of `sql/<module>.sql`, beside a module. Each opens with `-- name: <name>`.

    psycopg fills each `{placeholder}`: with an identifier where it is given one, else with a quoted literal. Binding on
    the client lets one name hold several statements and needs no prepared ones, which break behind PgBouncer.
    """

    def __init__(self, module_file: str) -> None:
        self._path = Path(module_file).parent / "sql" / f"{Path(module_file).stem}.sql"

    @cached_property
    def _texts(self) -> dict[str, str]:
        parts = re.split(r"^-- name: (\w+)\n", self._path.read_text("utf-8"), flags=re.MULTILINE)
        return dict(zip(parts[1::2], parts[2::2], strict=True))

    def compose(self, name: str, /, **values: Any) -> sql.Composed:
        return sql.SQL(self._texts[name]).format(**values)

    def run(self, db: Connection, name: str, /, **values: Any) -> psycopg.Cursor[Row]:
        """The cursor is left on the last statement's result."""
        cursor = db.execute(self.compose(name, **values))
        while cursor.nextset():
            pass
        return cursor

    def all(self, db: Connection, name: str, /, **values: Any) -> list[Row]:
        return self.run(db, name, **values).fetchall()

    def first(self, db: Connection, name: str, /, **values: Any) -> Row | None:
        return self.run(db, name, **values).fetchone()

    def one(self, db: Connection, name: str, /, **values: Any) -> Row:
        (row,) = self.all(db, name, **values)
        return row

    def column(self, db: Connection, name: str, /, **values: Any) -> list[Any]:
        return [value for row in self.run(db, name, **values) for value in row.values()]


def identifiers(names: Iterable[str]) -> sql.Composed:
    """A list of column names."""
    return sql.SQL(", ").join(map(sql.Identifier, names))


def listed(values: Iterable[object]) -> sql.Composed:
    """A list of literals."""
    return sql.SQL(", ").join(map(sql.Literal, values))
