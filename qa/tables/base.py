"""What the checks need of an engine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from hippo.errors import DataError
from qa.results import Row
from qa.sql import render


class TableProblem(DataError):
    """A fault of the table itself, which belongs in a failing report."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Table:
    name: str
    reference: str  # as SQL
    engine: Literal["duckdb", "postgresql", "trino"]
    execute: Callable[..., Any]  # as a DB-API cursor's, and returns the cursor

    def columns(self) -> list[str]:
        cursor = self.execute(render("columns", table=self.reference))
        cursor.fetchall()
        return [described[0] for described in cursor.description]

    def fetch(self, sql: str, values: Sequence[str] = ()) -> list[Row]:
        cursor = self.execute(sql, list(values) or None)
        rows = cursor.fetchall()
        names = [described[0] for described in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]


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
