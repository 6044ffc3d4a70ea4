"""Join the lake's month files into one file for each view."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

from psycopg import sql

from hippo.analytics.catalog import CATALOG
from hippo.db.connection import transaction
from hippo.db.engine import Engine, EngineStatements, open_parquet
from hippo.db.statements import Statements, identifiers
from hippo.exports import csv_text
from hippo.exports.joined_csv import JoinedCsv, Piece, Written
from hippo.jsonable import json_text
from hippo.lake.files import MonthFile, local_path
from hippo.lake.tables import copy_view, tables_of
from hippo.settings import Settings
from hippo.storage import Store, sha256_of

SQL, COMPUTED = Statements(__file__), EngineStatements(__file__)


def write(
    settings: Settings,
    revision: int,
    lake: Store,
    month_files: Callable[[], list[MonthFile]],
    reusable: Sequence[MonthFile],
    views: Collection[str],
    folder: Path,
    parquet: bool,
) -> dict[str, Written]:
    """By file name."""
    software, exports = version("hippo-pipeline"), settings.output_store()
    with transaction(settings) as db:
        rows = SQL.all(db, "pieces", software=software, sources=[file.sha256 for file in reusable])
    earlier, whole = {row["source"]: Piece(**row) for row in rows}, [*views, "claims"] if parquet else []
    with ExitStack() as stack:
        csvs = [stack.enter_context(closing(JoinedCsv(view, revision, folder, exports, earlier))) for view in views]
        # The months before the first changed one are copied while the lake computes the changed ones.
        with ThreadPoolExecutor(len(csvs)) as threads:
            copying = threads.map(lambda csv: all(map(csv.copy, csv.lacking(reusable))), csvs)
            files = month_files()
            list(copying)
        tables = tables_of(settings, lake, [file for file in files if file.name in whole], whole)
        engine, scratch, _ = stack.enter_context(tables)
        with ThreadPoolExecutor(len(csvs)) as threads:
            list(threads.map(partial(_add_other_months, engine, lake, files, scratch), csvs))
        written = {f"{csv.view}.csv": csv.written for csv in csvs}
        if parquet:
            with transaction(settings, revision=revision) as db:
                copy_view(db, engine, "revert_activity")
            for view in (*views, "revert_activity", "claims"):
                written[f"{view}.parquet"] = _write_parquet(engine, view, folder / f"{view}.parquet")
    if reusable:
        with transaction(settings) as db:
            pieces = [piece._asdict() for csv in csvs for piece in csv.pieces]
            SQL.run(db, "remember", software=software, pieces=json_text(pieces))
    return written


def _add_other_months(engine: Engine, lake: Store, files: list[MonthFile], scratch: Path, csv: JoinedCsv) -> None:
    own = engine.cursor()
    for month in csv.lacking(files):
        if not csv.copy(month):
            csv.add(month, _month_as_csv(own, csv.view, local_path(lake, month, scratch)))


def _month_as_csv(engine: Engine, view: str, source: Path) -> Iterator[bytes]:
    """Codes are digits or fixed words, so only the other text needs guarding."""
    is_text = [column.type == "text" for column in CATALOG.views[view].columns.values()]
    open_parquet(engine, f"month_of_{view}", [str(source)])
    return (text for _, text in csv_text.lines(engine, f"month_of_{view}", is_text))


def _write_parquet(engine: Engine, view: str, path: Path) -> Written:
    described = CATALOG.views[view]
    # Redshift and older Trino can't read Parquet's UUID type.
    columns = sql.SQL(", ").join(
        sql.SQL("{0}::VARCHAR AS {0}" if column.type == "uuid" else "{0}").format(sql.Identifier(name))
        for name, column in described.columns.items()
    )
    values = {"view": sql.Identifier("analytics", view), "columns": columns, "key": identifiers(described.key)}
    ((rows,),) = COMPUTED.run(engine, "parquet", path=str(path), **values).fetchall()
    with path.open("rb") as stream:
        return Written(rows, path.stat().st_size, sha256_of(stream))
