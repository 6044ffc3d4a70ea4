"""A revision in DuckDB, as tables named like the `analytics` views."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from psycopg import sql

from hippo import analytics
from hippo.analytics.catalog import CATALOG
from hippo.db.connection import transaction
from hippo.db.engine import Engine, EngineStatements, open_engine, open_parquet
from hippo.db.statements import Connection, Statements, identifiers
from hippo.lake.files import ALL_DAYS, TABLES, Days, MonthFile, local_path, open_lake
from hippo.prices import rates
from hippo.settings import Settings
from hippo.storage import Store

SQL, POSTGRES = EngineStatements(__file__), Statements(__file__)
_BYTES_FOR_TABLES, _MOST_THREADS = 500 * 10**6, 4  # the rest spills to disk
_DOWNLOADS_AT_ONCE = 8


class Tables(NamedTuple):
    engine: Engine
    scratch: Path
    paths: dict[MonthFile, str]  # the local files behind the tables


@contextmanager
def open_tables(settings: Settings, revision: int, names: Collection[str], days: Days = ALL_DAYS) -> Iterator[Tables]:
    """The lake's tables have at least the months of these days. The small views are copied from PostgreSQL."""
    with open_lake(settings) as lake:
        with transaction(settings, revision=revision) as db:
            # The lake has no files of these, so they are computed from its claims.
            computed = {"claim_margins", *(() if rates.is_loaded(db) else ["nadac_margins"])}.intersection(names)
        stored = set(TABLES).intersection([*names, *(["claims"] if computed else [])]) - computed
        with tables_of(settings, lake.store, lake.files(revision, stored, days), stored, bool(computed)) as tables:
            if (small := set(names) - stored - computed) or computed:
                with transaction(settings, revision=revision) as db:
                    _copy_from_postgres(db, tables.engine, small, days if computed else None)
            yield tables


@contextmanager
def tables_of(
    settings: Settings, store: Store, files: list[MonthFile], names: Collection[str], with_formulas: bool = False
) -> Iterator[Tables]:
    cores = min(settings.workers, _MOST_THREADS)
    with store.scratch() as scratch, open_engine(scratch, more_bytes=_BYTES_FOR_TABLES, threads=cores) as engine:
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
            paths = dict(
                zip(files, threads.map(lambda file: str(local_path(store, file, scratch)), files), strict=True)
            )
        engine.execute(analytics.for_duckdb(with_formulas))
        SQL.run(engine, "prepare")
        for name in names:
            if own := [path for file, path in paths.items() if file.name == name]:
                open_parquet(engine, name, own)
            else:
                declare_empty(engine, name)
        yield Tables(engine, scratch, paths)


def declare_empty(engine: Engine, name: str) -> None:
    columns = CATALOG.views[name].listed("{name} {type}")
    SQL.run(engine, "empty", table=sql.Identifier("analytics", name), columns=columns)


def copy_view(db: Connection, engine: Engine, name: str) -> None:
    from hippo.db.columns import copy_to_engine  # Arrow is slow to import

    view, table = CATALOG.views[name], sql.Identifier("analytics", name)
    declare_empty(engine, name)
    query = POSTGRES.compose("small_view", table=table, columns=identifiers(view.columns), key=identifiers(view.key))
    copy_to_engine(db, query, engine, f"analytics.{name}")


def _copy_from_postgres(db: Connection, engine: Engine, small: set[str], days_of_rates: Days | None) -> None:
    from hippo.lake.months import fetch  # Arrow is slow to import

    if days_of_rates:
        SQL.run(engine, "claims_as_source")
        for source in ("viewed_pharmacies", "viewed_drugs", "viewed_nadac_rates"):
            fetch(db, engine, source, days_of_rates)
    for name in small:
        copy_view(db, engine, name)
