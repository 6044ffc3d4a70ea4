"""Write an analytics view as CSV, straight from PostgreSQL's COPY."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import pairwise
from pathlib import Path

from psycopg import sql

from hippo.db.connection import transaction
from hippo.db.statements import Statements, identifiers
from hippo.exports.catalog import CATALOG
from hippo.settings import Settings

SQL = Statements(__file__)
FORMULA_GUARD = "Text that starts with =, +, - or @ is preceded by an apostrophe, so that spreadsheets don't run it."


def write_csv(settings: Settings, revision: int, name: str, target: Path, guard_formulas: bool = True) -> int:
    """Returns the number of rows.

    A view sorted by date is cut into periods, one for each core. A revision never changes, so the parts fit together.
    """
    view = CATALOG.views[name]
    columns = sql.SQL(", ").join(
        SQL.compose("guarded", column=sql.Identifier(column))
        if guard_formulas and described.type == "text"
        else sql.Identifier(column)
        for column, described in view.columns.items()
    )
    conditions = _periods(settings, view.key[0]) if view.columns[view.key[0]].type == "date" else [sql.SQL("true")]
    parts = [target.with_suffix(f".{number}") for number in range(len(conditions))]

    def write_part(condition: sql.Composable, part: Path) -> int:
        names = {"view": sql.Identifier("analytics", name), "columns": columns, "key": identifiers(view.key)}
        with transaction(settings, revision=revision, snapshot=True) as db, part.open("wb") as file:
            cursor = db.cursor()
            with cursor.copy(SQL.compose("copy", condition=condition, **names)) as copy:
                file.writelines(copy)
            return cursor.rowcount

    with ThreadPoolExecutor(len(parts)) as threads:
        rows = sum(threads.map(write_part, conditions, parts))
    with target.open("wb") as file:
        file.write(f"{','.join(view.columns)}\n".encode())
        for part in parts:
            with part.open("rb") as content:
                shutil.copyfileobj(content, file)
            part.unlink()
    return rows


def _periods(settings: Settings, column: str) -> list[sql.Composable]:
    with transaction(settings) as db:
        cuts: list[date] = SQL.column(db, "cuts", parts=settings.workers)
    return [
        SQL.compose("period", column=sql.Identifier(column), start=start, end=end)
        for start, end in pairwise(["-infinity", *cuts, "infinity"])
    ]
