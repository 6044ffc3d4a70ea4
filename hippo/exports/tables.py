"""Write an analytics view as CSV, straight from PostgreSQL's COPY."""

import hashlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import chain
from pathlib import Path
from shutil import copyfileobj
from typing import NamedTuple

from psycopg import sql

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements, identifiers
from hippo.exports.catalog import CATALOG
from hippo.settings import Settings

SQL = Statements(__file__)
FORMULA_GUARD = "Text that starts with =, +, - or @ is preceded by an apostrophe, so that spreadsheets don't run it."


class Piece(NamedTuple):
    """A file's rows from the start of a month up to the next piece."""

    month: date
    rows: int
    bytes: int
    sha256: str


def header(name: str) -> bytes:
    return f"{','.join(CATALOG.views[name].columns)}\n".encode()


def piece_path(target: Path, month: date) -> Path:
    return target.with_suffix(f".{month}")


def describe_piece(target: Path, month: date, rows: int) -> Piece:
    with piece_path(target, month).open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return Piece(month, rows, file.tell(), sha256)


def write_csv(
    settings: Settings,
    revision: int,
    name: str,
    target: Path,
    guard_formulas: bool = True,
    ready: Collection[Piece] = (),
) -> list[Piece]:
    """A view sorted by date is written month by month, on all cores. A revision never changes, so the pieces fit.

    `ready` are pieces that lie at their `piece_path` already.
    """
    missing = _periods(settings, revision, name)
    for piece in ready:
        del missing[piece.month]
    work, workers = list(missing.items()), min(settings.workers, len(missing))

    def write_share(worker: int) -> list[Piece]:
        with transaction(settings, revision=revision, snapshot=True) as db:
            return [
                describe_piece(target, month, _copy(db, name, period, guard_formulas, piece_path(target, month)))
                for month, period in work[worker::workers]
            ]

    with ThreadPoolExecutor(settings.workers) as threads:
        pieces = sorted(chain(ready, *threads.map(write_share, range(workers))))
    with target.open("wb") as file:
        file.write(header(name))
        for path in (piece_path(target, piece.month) for piece in pieces):
            with path.open("rb") as content:
                copyfileobj(content, file)
            path.unlink()
    return pieces


def _periods(settings: Settings, revision: int, name: str) -> dict[date, sql.Composable]:
    view = CATALOG.views[name]
    if view.columns[view.key[0]].type != "date":
        return {date.min: sql.SQL("true")}
    with transaction(settings) as db:
        months = sorted({date.min, *SQL.column(db, "months", revision=revision)})
    return {
        start: SQL.compose("period", column=sql.Identifier(view.key[0]), start=start, end=end)
        for start, end in zip(months, [*months[1:], "infinity"], strict=True)
    }


def _copy(db: Connection, name: str, period: sql.Composable, guard_formulas: bool, path: Path) -> int:
    view = CATALOG.views[name]
    columns = sql.SQL(", ").join(
        SQL.compose("guarded", column=sql.Identifier(column))
        if guard_formulas and described.type == "text"
        else sql.Identifier(column)
        for column, described in view.columns.items()
    )
    names = {"view": sql.Identifier("analytics", name), "columns": columns, "key": identifiers(view.key)}
    cursor = db.cursor()
    with path.open("wb") as file, cursor.copy(SQL.compose("copy", condition=period, **names)) as copy:
        file.writelines(copy)
    return cursor.rowcount
