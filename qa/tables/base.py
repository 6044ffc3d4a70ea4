"""What the checks need of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any, ClassVar

import pyarrow as pa

from hippo.errors import DataError
from qa.results import Row
from qa.shape import Shape, portable_type
from qa.sql import render, term

_LONGEST_REASON = 300
# Whether a key's hashes differ in all of so many rows. That proves it distinct, in much less time and memory than
# comparing its values.
KeyProof = Callable[[int], bool]


class TableProblem(DataError):
    """A fault of the table itself, which belongs in a failing report."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class QueryRefused(Exception):
    """A team's own SQL couldn't run. The text is the reason, and quotes no row."""


class Table(ABC):
    engine: ClassVar[str]
    preamble = ""  # what a user's session must run before a query of this table

    def __init__(self, name: str, reference: str, source: str | None = None) -> None:
        self.name = name
        self.reference = reference  # as SQL, in this session
        self._source = source or reference  # as SQL, in a user's session

    @abstractmethod
    def execute(self, sql: str) -> Any:
        """Returns a DB-API cursor."""

    @abstractmethod
    def _read_only(self, sql: str) -> list[Sequence[Any]]:
        """Run one statement that can't write."""

    @abstractmethod
    def _fault_of_the_query(self, error: Exception) -> tuple[str, str] | None:
        """The error's name and text, unless it is an outage or no error of this engine."""

    def _type_name(self, described: Any) -> str:
        return str(described[1])

    def fetch(self, sql: str) -> list[Row]:
        cursor = self.execute(sql)
        rows = cursor.fetchall()
        names = [described[0] for described in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def fetch_columns(self, sql: str) -> pa.Table:
        cursor = self.execute(sql)
        rows = cursor.fetchall()
        return pa.table({each[0]: [row[place] for row in rows] for place, each in enumerate(cursor.description)})

    def fetch_guarded(self, sql: str) -> list[Sequence[Any]]:
        """For a team's own SQL. An engine's text may quote a row, so it is passed on only if no row was read."""
        planned = False
        try:
            self._read_only(f"EXPLAIN {sql}")
            planned = True
            return self._read_only(sql)
        except Exception as error:
            if not (fault := self._fault_of_the_query(error)):
                raise
        name, reason = fault
        if planned:
            raise QueryRefused(f"{name}, while reading rows. The engine's text is left out, as it may quote one.")
        raise QueryRefused(" ".join(reason.split())[:_LONGEST_REASON])

    @cached_property
    def shape(self) -> Shape:
        cursor = self.execute(render("columns", table=self.reference))
        cursor.fetchall()
        columns = {column[0]: portable_type(self._type_name(column)) for column in cursor.description}
        return Shape(source=self._source, preamble=self.preamble, columns=columns)

    def start_key_proof(self, column: str) -> KeyProof:
        query = render("count_hashes", key=self.as_text(column), table=self.reference, engine=self.engine)
        return lambda rows: self.fetch(query)[0]["hashes"] == rows

    def as_text(self, column: str) -> str:
        return term("as_text", self.shape.quoted(column), self.shape.type_of(column), self.engine)


def text(value: Any) -> str | None:
    """An ID reads the same whether a table stores it as text, an integer or, as pandas does beside nulls, a float."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and value % 1 == 0:
        return str(int(value))
    return None if value is None else str(value)


def missing_table(name: str, hint: str = "") -> TableProblem:
    return TableProblem("missing_table", f"{name} doesn't exist.{hint or ' Check the version and sub-version.'}")


def unreadable_table(name: str, cause: str) -> TableProblem:
    """`cause` is the error's name: an engine's messages quote values."""
    return TableProblem(
        "unreadable_table",
        f"{name} can't be read ({cause}). Check that it is whole, and that its rate and score columns hold numbers.",
    )


def near_matches(name: str, candidates: Iterable[str]) -> str:
    matches = get_close_matches(name, list(candidates))
    return f" Near matches: {', '.join(matches)}." if matches else ""
