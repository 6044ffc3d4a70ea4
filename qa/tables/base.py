"""What the checks need of an engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any, ClassVar

from hippo.errors import DataError
from qa.results import Row
from qa.sql import literal, quote, render

Values = Mapping[str, str | None]

_TYPE_NAMES = {
    **dict.fromkeys(("varchar", "char", "bpchar"), "text"),
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "numeric": "decimal",
    "bool": "boolean",
    "float": "real",
    "float4": "real",
    "float8": "double",
    "blob": "binary",
    "bytea": "binary",
    "varbinary": "binary",
}
_NUMERIC = re.compile(r"(u?(tiny|small|big|huge)int|u?integer|real|double|decimal(\(.*\))?)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LONGEST_REASON = 300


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
    def _columns(self) -> dict[str, tuple[str, str]]:
        cursor = self.execute(render("columns", table=self.reference))
        cursor.fetchall()
        return {column[0].lower(): (column[0], _portable(self._type_name(column))) for column in cursor.description}

    @property
    def types(self) -> dict[str, str]:
        """By column, in lower case. A type has the same name on every engine."""
        return {name: kind for name, (_, kind) in self._columns.items()}

    def has(self, column: str) -> bool:
        return column.lower() in self._columns

    def quoted(self, column: str) -> str:
        return quote(self._columns[column.lower()][0])

    def is_numeric(self, column: str) -> bool:
        return bool(_NUMERIC.fullmatch(self._columns[column.lower()][1]))

    def select(self, *conditions: str) -> str:
        """A query for people to run."""
        return f"{self.preamble}SELECT * FROM {self._source} WHERE {' AND '.join(conditions)}"

    def among(self, column: str, values: Iterable[str | None]) -> str:
        name, values = self.quoted(column), list(dict.fromkeys(values))
        known = [value for value in values if value is not None]
        if self.is_numeric(column) and all(map(_NUMBER.fullmatch, known)):
            listed = f"{name} IN ({', '.join(known)})"
        else:
            as_text = name if self._columns[column.lower()][1] == "text" else f"CAST({name} AS VARCHAR)"
            listed = f"{as_text} IN ({', '.join(map(literal, known))})"
        if None not in values:
            return listed
        return f"({listed} OR {name} IS NULL)" if known else f"{name} IS NULL"

    def matching(self, segments: Sequence[Values]) -> str:
        """The condition that a row is in one of the segments, each given by its columns' values."""
        last_values: dict[tuple[Any, ...], list[str | None]] = {}
        for segment in segments:
            *leading, (last, value) = segment.items()
            last_values.setdefault((*leading, last), []).append(value)
        either = [
            " AND ".join([*(self.among(column, [value]) for column, value in leading), self.among(last, values)])
            for (*leading, last), values in last_values.items()
        ]
        return either[0] if len(either) == 1 else f"({' OR '.join(either)})"


def _portable(type_name: str) -> str:
    """Text loses its length, which on Trino follows the longest literal of the query that made the table."""
    name, bracket, details = type_name.lower().partition("(")
    name = _TYPE_NAMES.get(name, name)
    return name if name == "text" else name + bracket + details.replace(", ", ",")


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
