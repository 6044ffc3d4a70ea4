"""A query on the lake's tables, and its result as rows, CSV or Arrow. It can reach no other file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import duckdb

from hippo.analytics.catalog import CATALOG
from hippo.db.engine import EngineStatements
from hippo.db.statements import Row
from hippo.errors import ConfigError
from hippo.exports import csv_text, lists
from hippo.lake.files import ALL_DAYS, Days
from hippo.lake.tables import Tables, open_tables
from hippo.ledger.summary import existing_revision
from hippo.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

SQL = EngineStatements(__file__)
_ROWS_AT_ONCE = 2_000
_NEVER_QUOTED = re.compile(r"u?(tiny|small|big|huge)?int(eger)?|decimal|float|double|boolean|date|timestamp.*|uuid")


@dataclass(frozen=True)
class Answer:
    """Reading it runs the query."""

    revision: int
    _tables: Tables

    @property
    def _view(self) -> duckdb.DuckDBPyRelation:
        return self._tables.engine.view("answer")

    def rows(self) -> Iterator[Row]:
        """The first rows are fetched at once, so that most errors come before any output."""
        view = self._tables.engine.execute("FROM answer")
        names, first = [column[0] for column in view.description], view.fetchmany(_ROWS_AT_ONCE)
        batches = chain([first], iter(lambda: view.fetchmany(_ROWS_AT_ONCE), []))
        return (dict(zip(names, row, strict=True)) for batch in batches for row in batch)

    def first_rows(self, count: int) -> list[Row]:
        return list(islice(self.rows(), count))

    def kept_columns(self) -> list[str]:
        """Of the claims, if the query reads them."""
        return [row["name"] for row in SQL.all(self._tables.engine, "kept_columns")]

    def arrow(self) -> "pa.Table":
        return self._view.to_arrow_table()

    def copy_csv(self, file: IO[bytes]) -> int:
        """With a header, and with text guarded against formulas. Returns the number of rows."""
        is_text, rows = [not _NEVER_QUOTED.fullmatch(type_.id) for type_ in self._view.types], 0
        header, lines = csv_text.header(self._view.columns), csv_text.lines(self._tables.engine, "answer", is_text)
        # The first rows are fetched before the header is written, so that most errors come before any output.
        for count, text in chain([(0, header)], list(islice(lines, 1)), lines):
            file.write(text)
            rows += count
        return rows

    def write_csv(self, target: str | Path) -> tuple[str, int]:
        """Returns the file's full path too."""
        with lists.replacing(path := lists.csv_path(target)) as file:
            return str(path), self.copy_csv(file)


@contextmanager
def answer(settings: Settings, query: str, revision: int | None = None, days: Days = ALL_DAYS) -> Iterator[Answer]:
    """Only the tables that the query names are opened, with at least the months of these days."""
    revision = existing_revision(settings, revision)
    names = set(re.findall(r"\w+", query.lower())).intersection(CATALOG.views)
    with open_tables(settings, revision, names, days) as tables, _query_errors():
        engine = tables.engine
        if [statement.type for statement in engine.extract_statements(query)] != [duckdb.StatementType.SELECT]:
            raise ConfigError("Give one SELECT statement. The lake can only be read.")
        SQL.run(engine, "confine", paths=list(tables.paths.values()), folder=str(tables.scratch))
        engine.sql(query).create_view("answer")
        yield Answer(revision, tables)


@contextmanager
def _query_errors() -> Iterator[None]:
    """DuckDB's message goes only to the person who asked, and who can see the rows anyway."""
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        tables = f"\nThe tables: {', '.join(CATALOG.views)}." * isinstance(error, duckdb.CatalogException)
        raise ConfigError(f"The query failed. {error}{tables}") from None
