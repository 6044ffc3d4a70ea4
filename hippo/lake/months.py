"""Compute a month's tables: fetch its records from PostgreSQL, and run the formulas on them in DuckDB."""

from calendar import monthrange
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from psycopg import sql

from hippo import analytics
from hippo.analytics.catalog import CATALOG
from hippo.db.columns import copy_from_engine, copy_to_engine
from hippo.db.connection import transaction
from hippo.db.engine import Engine, EngineStatements, open_engine
from hippo.db.statements import Connection, Row, Statements, identifiers
from hippo.errors import IntegrityError
from hippo.lake.files import ALL_DAYS, Days, MonthFile
from hippo.ledger.workers import take_next
from hippo.settings import Settings
from hippo.storage import sha256_of

SQL, COMPUTED = Statements(__file__), EngineStatements(__file__)
_BYTES_FOR_TABLES = 170 * 10**6  # for each month at work. The rest spills to disk
_BYTES_FOR_EACH_CLAIM = 40  # of a month's prices, which can't spill while they are sorted
_MONTHS_AT_ONCE, _MOST_THREADS = 2, 3  # more would take over a gigabyte
_CLAIMS_FOR_A_THREAD = 122_880  # DuckDB shares out a table in blocks of this many rows
_SORTED = {"pharmacy_daily", "ndc_pricing", "nadac_margins"}  # as their CSVs are


@dataclass(frozen=True)
class Month:
    """The engine has this month's records, under the `analytics` views."""

    engine: Engine
    folder: Path
    first_day: date
    files: list[MonthFile]
    published: Row

    def assert_adds_up(self) -> None:
        if COMPUTED.all(self.engine, "computed") != [self.published]:
            raise IntegrityError(
                f"The claims of {self.first_day:%Y-%m} in the database don't add up to the published figures, so they "
                "were not written to the lake. Run `hippo verify`."
            )

    def write_files(self) -> list[MonthFile]:
        return [self._write(file) for file in self.files]

    def path(self, file: MonthFile) -> Path:
        return self.folder / f"{file.name}.parquet"

    def middles(self) -> str:
        """The query for the month's rows of `ledger.market_middles`. Empty unless its prices are among the files."""
        return COMPUTED.text("middles", revision=self._prices.revision) if self._prices else ""

    def store_middles(self, db: Connection) -> None:
        if self._prices:
            SQL.run(db, "forget_middles", month=self.first_day, revision=self._prices.revision)
            copy_from_engine(db, "market_middles", self.engine, self.middles())

    @property
    def _prices(self) -> MonthFile | None:
        return next((file for file in self.files if file.name == "ndc_pricing"), None)

    def _write(self, file: MonthFile) -> MonthFile:
        view, path = CATALOG.views[file.name], self.path(file)
        if file == self._prices:
            self.engine.execute(analytics.text("duckdb", "store_prices"))
        ((rows,),) = COMPUTED.run(
            self.engine,
            "write",
            view=sql.Identifier("analytics", file.name),
            columns=view.listed("{name}::{type} AS {name}"),
            order=sql.SQL("ORDER BY {}" if file.name in _SORTED else "").format(identifiers(view.key)),
            path=str(path),
        ).fetchall()
        with path.open("rb") as stream:
            sha256 = sha256_of(stream)
        key = f"{file.month:%Y-%m}/{file.name}-r{file.revision}-{sha256[:16]}.parquet"
        return MonthFile(file.name, file.month, file.revision, rows, *((key, sha256) if rows else ()))


def compute(
    settings: Settings,
    revision: int,
    files: list[MonthFile],
    folder: Path,
    use: Callable[[Month], None],
    handed: Sequence[str] = (),
) -> None:
    """Hand each month to `use`, several at once. A revision never changes, so several transactions can read it.

    `handed` are the files of the revision's `handover`.
    """
    by_month = attrgetter("month")
    waiting = deque(list(group) for _, group in groupby(sorted(files, key=by_month), by_month))
    workers = min(settings.workers, _MONTHS_AT_ONCE, len(waiting))

    with transaction(settings, revision=revision) as db:
        claims = SQL.one(db, "largest_month")["claims"]
    memory = max(_BYTES_FOR_TABLES, _BYTES_FOR_EACH_CLAIM * claims)
    cores = min(settings.workers, _MOST_THREADS, 1 + claims // _CLAIMS_FOR_A_THREAD)

    def work(own: Path) -> None:
        own.mkdir()
        try:
            with open_engine(own, more_bytes=memory, threads=cores) as engine:
                engine.execute(analytics.for_duckdb())
                with transaction(settings, revision=revision) as db:
                    fetch(db, engine, "viewed_pharmacies")
                if handed:
                    COMPUTED.run(engine, "open_handed", paths=list(handed))
                while its_files := take_next(waiting):
                    published = _fetch_month(settings, revision, engine, its_files, bool(handed))
                    use(Month(engine, own, its_files[0].month, its_files, published))
        finally:
            waiting.clear()  # after a failure, the others stop too

    with ThreadPoolExecutor(max(workers, 1)) as threads:
        try:
            list(threads.map(work, [folder / f"worker-{number}" for number in range(workers)]))
        finally:
            waiting.clear()


def fetch(db: Connection, engine: Engine, source: str, days: Days = ALL_DAYS, **values: int) -> None:
    """Fill one of the tables that the formulas read."""
    table = f"ledger.{source}"
    engine.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {table} LIMIT 0")
    query = SQL.compose(source, columns=identifiers(engine.table(table).columns), **days._asdict(), **values)
    copy_to_engine(db, query, engine, table)


def _fetch_month(settings: Settings, revision: int, engine: Engine, files: list[MonthFile], handed: bool) -> Row:
    """Returns the month's published figures."""
    month = files[0].month
    days = Days(month, month.replace(day=monthrange(month.year, month.month)[1]))
    with transaction(settings, revision=revision) as db:
        SQL.run(db, "prepare")
        fetch(db, engine, "viewed_records", days, stored_until=revision - 1 if handed else revision)
        if handed:
            columns = identifiers(engine.table("ledger.viewed_records").columns)
            query = COMPUTED.text("viewed_records", columns=columns, stored_until=revision, **days._asdict())
            engine.sql(query).insert_into("ledger.viewed_records")
        if any(file.name == "nadac_margins" for file in files):
            fetch(db, engine, "viewed_nadac_rates", days)
        return SQL.one(db, "published", month=month)
