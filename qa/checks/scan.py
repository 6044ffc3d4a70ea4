"""The two questions that every check asks of a table: how many rows, and how many distinct entities, by segment."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from types import NoneType
from typing import Any

from qa.checks.segment_bits import assign_bits
from qa.checks.tally import ENTITIES, Distinct, Tally
from qa.config import Config
from qa.results import Row
from qa.sql import literal, render, term
from qa.tables.base import Table, TableProblem, near_matches

MOST_SEGMENTS = 1_000_000
RATED, SCORE = "rated_rows", "canonical_rate_score"


class Scan:
    """Asks by role, and remembers each column that it wanted and didn't find."""

    def __init__(self, table: Table, config: Config) -> None:
        self.table, self.config = table, config
        self._present = table.types
        self.missing: dict[str, str] = {}
        # Assumed until a tally of the rates disproves it, because testing only for null is much quicker.
        self._all_finite = True
        self._not_text: set[str] = set()

    def columns(self, names: Sequence[str]) -> list[str] | None:
        """The quoted names, or None unless the table has them all."""
        absent = [name for name in names if name.lower() not in self._present]
        self.missing |= {name: near_matches(name.lower(), self._present) for name in absent}
        return None if absent else [self.table.quoted(name) for name in names]

    def roles(self, roles: Sequence[str]) -> list[str] | None:
        return self.columns([self.config.columns[role] for role in roles])

    def tally(self, roles: Sequence[str], counted: Mapping[str, str] = {}, rates: Sequence[str] = ()) -> Tally:
        """Leaves out the roles that the table lacks. `counted` names conditions, and `rates` are quoted columns."""
        segments = self._expressions(roles)
        groups = self._fetch("count_rows", segments, counted=counted, rates=rates, all_finite=self._all_finite)
        return Tally(list(segments), groups)

    def tally_rates(self, roles: Sequence[str], counted: Mapping[str, str], rates: Sequence[str]) -> Tally:
        """With the figures `RATED`, unless its columns are missing, and `non_finite_<index>` for each rate."""
        rated = self.rated()
        tally = self.tally(roles, {**counted, RATED: rated} if rated else counted, rates)
        if self._all_finite and any(tally.total(f"non_finite_{index}") != 0 for index in range(len(rates))):
            self._all_finite = False
            return self.tally_rates(roles, counted, rates)
        return tally

    def rated(self) -> str | None:
        """The condition that a row is rated."""
        columns = self.columns(self.config.rated_columns)
        return term("any_present" if self._all_finite else "any_finite", columns) if columns else None

    def distinct(
        self, entities: Iterable[str], condition: str | None, tally: Tally, roles: Sequence[str] = ()
    ) -> dict[str, Distinct | None]:
        """By those roles of the tally or, if it lacks one, only in total.

        An entity gets None where one of its columns, or of the condition's, is missing.
        """
        found: dict[str, Distinct | None] = dict.fromkeys(entities)
        whole = {name: ENTITIES[name] for name in found if self.roles(ENTITIES[name])}
        if not whole or condition is None:
            return found
        roles = roles if tally.has(*roles) and tally.total() else ()
        # Only text can be bound and be sure to equal the value that it came from.
        numbered = assign_bits(tally, roles) if roles and self._not_text.isdisjoint(roles) else None
        weights, bits = numbered or ({}, {})
        sums = self._count_distinct(whole, condition, weights=weights, bits=bits.values())
        grouped = self._count_distinct(whole, condition, roles) if roles and not numbered else None
        for name in whole:
            own = sums.where("entity", [name])
            by_segment = Counter({segment: own.total(f"with_{bit}") for segment, bit in bits.items()})
            if grouped:
                by_segment = grouped.where("entity", [name]).by_segment(roles, "entities")
            found[name] = Distinct(by_segment, own.total("entities"))
        return found

    def _count_distinct(
        self,
        entities: dict[str, list[str]],
        condition: str,
        roles: Sequence[str] = (),
        weights: Mapping[str, Mapping[str, int]] = {},
        bits: Iterable[int] = (),
    ) -> Tally:
        groups = self._fetch(
            "count_distinct",
            self._expressions(roles),
            entities=entities,
            columns=self._expressions([*roles, *(role for own in entities.values() for role in own)]),
            condition=condition,
            factors=[
                (column, [(literal(value), weight) for value, weight in weights[role].items()])
                for role, column in self._expressions(list(weights)).items()
            ],
            bits=sorted(bits),
        )
        return Tally(roles, groups)

    def _expressions(self, roles: Sequence[str]) -> dict[str, str]:
        found = {role: columns[0] for role in roles if (columns := self.roles([role]))}
        return {role: term("score", column) if role == SCORE else column for role, column in found.items()}

    def _fetch(self, template: str, segments: dict[str, str], **context: Any) -> list[Row]:
        context |= {"table": self.table.reference, "engine": self.table.engine, "limit": MOST_SEGMENTS + 1}
        groups = self.table.fetch(render(template, segments=segments, **context))
        if len(groups) > MOST_SEGMENTS:
            problem = f"{', '.join(segments)} make more than {MOST_SEGMENTS:,} segments. Check those columns."
            raise TableProblem("unreadable_table", problem)
        for role in segments.keys() - {SCORE}:
            if {type(group[role]) for group in groups} - {str, NoneType}:
                self._not_text.add(role)
                for group in groups:
                    group[role] = _text(group[role])
        return groups


def _text(value: Any) -> str | None:
    """An ID reads the same whether a table stores it as text, an integer or, as pandas does beside nulls, a float."""
    if isinstance(value, float | Decimal) and value % 1 == 0:
        return str(int(value))
    return None if value is None else str(value)
