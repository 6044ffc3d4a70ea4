"""A table's columns and types, and queries for its rows. It is kept with a result, so it needs no connection."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from qa.flags import Segment
from qa.sql import literal, quote

Values = Mapping[str, str | None]

_TYPE_NAMES = {
    **dict.fromkeys(("varchar", "char", "bpchar"), "text"),
    **dict.fromkeys(("blob", "bytea", "varbinary"), "binary"),
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "numeric": "decimal",
    "bool": "boolean",
    "float": "real",
    "float4": "real",
    "float8": "double",
}
_NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|real|double|decimal(\(.*\))?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class Shape(BaseModel):
    source: str  # the table as SQL, in a user's own session
    preamble: str = ""  # what that session must run first
    columns: dict[str, str]  # each one's type
    roles: dict[str, str] = {}  # the column that plays each role

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return {name.lower(): name for name in self.columns}

    @property
    def types(self) -> dict[str, str]:
        """By column, in lower case: Trino knows no other."""
        return {name.lower(): kind for name, kind in self.columns.items()}

    def has(self, column: str) -> bool:
        return column.lower() in self._spelling

    def find_roles(self, candidates: Mapping[str, list[str]]) -> dict[str, str]:
        return {role: name for role, names in candidates.items() if (name := next(filter(self.has, names), None))}

    def quoted(self, column: str) -> str:
        return quote(self._spelling[column.lower()])

    def type_of(self, column: str) -> str:
        return self.columns[self._spelling[column.lower()]]

    def is_numeric(self, column: str) -> bool:
        return bool(_NUMERIC.fullmatch(self.type_of(column)))

    def select(self, *conditions: str) -> str:
        return f"{self.preamble}SELECT * FROM {self.source} WHERE {' AND '.join(conditions)}"

    def rows_in(self, segments: Iterable[Segment], *conditions: str) -> str | None:
        """A query for the rows of those segments that roles of this table mark out."""
        found = [
            {self.roles[role]: value for role, value in segment.place.items()}
            for segment in segments
            if segment.place and segment.place.keys() <= self.roles.keys()
        ]
        return self.select(self.matching(found), *conditions) if found else None

    def matching(self, segments: Sequence[Values]) -> str:
        """The condition that a row is in one of the segments, each given by its columns' values."""
        last_values: dict[tuple[Any, ...], list[str | None]] = {}
        for segment in segments:
            *leading, (last, value) = segment.items()
            last_values.setdefault((*leading, last), []).append(value)
        either = [
            " AND ".join([*(self._among(column, [value]) for column, value in leading), self._among(last, values)])
            for (*leading, last), values in last_values.items()
        ]
        return either[0] if len(either) == 1 else f"({' OR '.join(either)})"

    def _among(self, column: str, values: list[str | None]) -> str:
        name, known = self.quoted(column), [value for value in dict.fromkeys(values) if value is not None]
        if self.is_numeric(column) and all(map(_NUMBER.fullmatch, known)):
            listed = f"{name} IN ({', '.join(known)})"
        else:
            as_text = name if self.type_of(column) == "text" else f"CAST({name} AS VARCHAR)"
            listed = f"{as_text} IN ({', '.join(map(literal, known))})"
        if None not in values:
            return listed
        return f"({listed} OR {name} IS NULL)" if known else f"{name} IS NULL"


def portable_type(engine_name: str) -> str:
    """One name on every engine. Text loses its length, which on Trino follows the longest literal that made it."""
    name, bracket, details = engine_name.lower().partition("(")
    name = _TYPE_NAMES.get(name, name)
    return name if name == "text" else name + bracket + details.replace(", ", ",")
