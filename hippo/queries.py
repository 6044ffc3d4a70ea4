"""Run the queries of `queries/`. They are written for psql, whose two variables are filled in here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO

from psycopg import sql

from hippo import contracts
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.installation import ROOT
from hippo.ledger.summary import existing_revision
from hippo.prices import rates
from hippo.settings import Settings

QUERIES: dict[str, str] = contracts.load("analytics.yaml")["queries"]
_NEED_NADAC = ("nadac_outliers", "generic_savings")


def statement(name: str, start: date, end: date) -> sql.Composed:
    """For the days from `start` up to, not including, `end`."""
    if name not in QUERIES:
        raise ConfigError(f"There is no query {name}. Choose one of: {', '.join(QUERIES)}.")
    if start >= end:
        raise ConfigError("The period is empty. It runs from --from up to, not including, --to.")
    text = (ROOT / "queries" / f"{name}.sql").read_text("utf-8").rstrip().removesuffix(";")
    text = text.replace(":'start_date'", "{start}").replace(":'end_date'", "{end}")
    return sql.SQL(text).format(start=start.isoformat(), end=end.isoformat())


@dataclass(frozen=True)
class Answer:
    """Reading it runs the query."""

    revision: int
    _db: Connection
    _query: sql.Composed

    def rows(self) -> Iterator[Row]:
        return self._db.cursor().stream(self._query)

    def first_rows(self, count: int) -> list[Row]:
        return lists.first_rows(self._db, self._query, count)

    def copy_csv(self, file: IO[bytes]) -> int:
        return lists.copy_csv(self._db, self._query, file)

    def write_csv(self, target: str | Path) -> tuple[str, int]:
        return lists.write_csv(self._db, self._query, target)


@contextmanager
def ask(settings: Settings, name: str, start: date, end: date, revision: int | None = None) -> Iterator[Answer]:
    """As the reader."""
    query = statement(name, start, end)
    revision = existing_revision(settings, revision)
    with transaction(settings, "reader", revision) as db:
        if name in _NEED_NADAC and not rates.is_loaded(db):
            raise ConfigError(f"Revision {revision} has no NADAC rates. Load them with `hippo run --nadac-dir DIR`.")
        yield Answer(revision, db, query)
