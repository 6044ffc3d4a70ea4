"""Run the queries of `queries/`. They also run in psql, whose variables are filled in here."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import TYPE_CHECKING

from psycopg import sql

from hippo import contracts
from hippo.db.connection import transaction
from hippo.errors import ConfigError
from hippo.installation import ROOT
from hippo.lake.files import ALL_DAYS, Days
from hippo.ledger.summary import existing_revision
from hippo.prices import rates
from hippo.settings import Settings

if TYPE_CHECKING:
    from hippo.lake.answers import Answer

QUERIES: dict[str, str] = contracts.load("analytics.yaml")["queries"]
_NEED_NADAC = ("nadac_outliers", "generic_savings")
_LOOK_BACK = ("spend_drivers", "reversal_lag")  # they also read the time before their period
_BY_COLUMN = "spend_by_kept_column"


def statement(name: str, start: date, end: date, column: str | None = None) -> str:
    """For the days from `start` up to, not including, `end`."""
    if name not in QUERIES:
        raise ConfigError(f"There is no query {name}. Choose one of: {', '.join(QUERIES)}.")
    if start >= end:
        raise ConfigError("The period is empty. It runs from --from up to, not including, --to.")
    if (name == _BY_COLUMN) != bool(column):
        raise ConfigError(f"The query {_BY_COLUMN}, and no other, takes --column: a name under `keep` in a feed file.")
    text = (ROOT / "queries" / f"{name}.sql").read_text("utf-8").rstrip().removesuffix(";")
    for variable in ("start_date", "end_date", "column"):
        text = text.replace(f":'{variable}'", f"{{{variable}}}")
    return sql.SQL(text).format(start_date=start.isoformat(), end_date=end.isoformat(), column=column).as_string()


@contextmanager
def ask(
    settings: Settings, name: str, start: date, end: date, revision: int | None = None, column: str | None = None
) -> Iterator["Answer"]:
    from hippo.lake.answers import answer  # DuckDB is slow to import

    query = statement(name, start, end, column)
    revision = existing_revision(settings, revision)
    with transaction(settings, revision=revision) as db:
        if name in _NEED_NADAC and not rates.is_loaded(db):
            raise ConfigError(f"Revision {revision} has no NADAC rates. Load them with `hippo run --nadac-dir DIR`.")
    days = Days(ALL_DAYS.first if name in _LOOK_BACK else start, end - timedelta(1))
    with answer(settings, query, revision, days) as found:
        if column and column not in (kept := found.kept_columns()):
            raise ConfigError(f"These claims have no kept column {column}. They have: {', '.join(kept) or 'none'}.")
        yield found
