"""The two questions that every check asks of a table: how many rows, and how many distinct entities, by segment."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from qa.config import Config
from qa.results import Row
from qa.sql import quote, render, term
from qa.tables.base import Table, TableProblem, near_matches

Segment = tuple[Any, ...]

MOST_SEGMENTS = 1_000_000
RATED, SCORE = "rated", "canonical_rate_score"
ENTITIES = {
    "providers": ["provider_id"],
    "payers": ["payer_id"],
    "networks": ["network_id"],
    "codes": ["billing_code", "billing_code_type"],
}
FEW = ("payers", "networks")


@dataclass(frozen=True)
class Distinct:
    by_segment: Counter[Segment]
    total: int


@dataclass(frozen=True)
class Tally:
    """Rows by a fine segmentation, from which coarser ones follow without another query."""

    roles: Sequence[str]
    groups: list[Row]

    def has(self, *roles: str) -> bool:
        return set(roles) <= set(self.roles)

    def total(self, figure: str = "row_count") -> int:
        return sum(group[figure] for group in self.groups)

    def where(self, role: str, values: Iterable[Any]) -> "Tally":
        wanted = set(values)
        return Tally(self.roles, [group for group in self.groups if group[role] in wanted])

    def split(self, role: str) -> dict[Any, "Tally"]:
        """One tally for each value of the role, largest first."""
        parts = {value: Tally(self.roles, []) for value in ranked(self.by(role))}
        for group in self.groups:
            parts[group[role]].groups.append(group)
        return parts

    def by(self, role: str, figure: str = "row_count") -> Counter[Any]:
        return Counter({segment[0]: count for segment, count in self.by_segment([role], figure).items()})

    def by_segment(self, roles: Sequence[str], figure: str = "row_count") -> Counter[Segment]:
        counts: Counter[Segment] = Counter()
        for group in self.groups:
            counts[tuple(group[role] for role in roles)] += group[figure]
        return counts

    def distinct(self, entity: str, roles: Sequence[str] = ()) -> Distinct | None:
        """For payers and networks, which are few enough to be segments themselves."""
        (key,) = ENTITIES[entity]
        if not self.has(key):
            return None
        seen = defaultdict(set)
        for group in self.groups:
            if group[key] is not None:
                seen[tuple(group.get(role) for role in roles)].add(group[key])
        by_segment = Counter({segment: len(values) for segment, values in seen.items()})
        return Distinct(by_segment, len(set().union(*seen.values())))


class Scan:
    """Asks by role, and remembers each column that it wanted and didn't find."""

    def __init__(self, table: Table, config: Config) -> None:
        self.table, self.config = table, config
        self._present = {name.lower(): name for name in table.columns()}
        self.missing: dict[str, str] = {}
        # Assumed until a tally of the rates disproves it, because testing only for null is much quicker.
        self._all_finite = True

    def columns(self, names: Sequence[str]) -> list[str] | None:
        """The quoted names, or None unless the table has them all."""
        absent = [name for name in names if name.lower() not in self._present]
        self.missing |= {name: near_matches(name.lower(), self._present) for name in absent}
        return None if absent else [quote(self._present[name.lower()]) for name in names]

    def roles(self, roles: Sequence[str]) -> list[str] | None:
        return self.columns([self.config.columns[role] for role in roles])

    def tally(self, roles: Sequence[str], families: Sequence[list[str]] = (), rates: Sequence[str] = ()) -> Tally:
        """Leaves out the roles that the table lacks. `families` and `rates` are quoted columns."""
        segments = self._expressions(roles)
        groups = self._fetch("count_rows", segments, families=families, rates=rates, all_finite=self._all_finite)
        tally = Tally(list(segments), groups)
        if self._all_finite and any(tally.total(f"non_finite_{index}") != 0 for index in range(len(rates))):
            self._all_finite = False
            return self.tally(roles, families, rates)
        return tally

    def rated(self) -> str | None:
        """The condition that a row is rated."""
        columns = self.columns(self.config.rated_columns)
        return term("any_present" if self._all_finite else "any_finite", columns) if columns else None

    def distinct(self, entity: str, roles: Sequence[str] = (), condition: str | None = "true") -> Distinct | None:
        """None where a column of the entity, or of the condition, is missing. Without a segment's, only the total."""
        columns, segments = self._expressions(ENTITIES[entity]), self._expressions(roles)
        if len(columns) < len(ENTITIES[entity]) or condition is None:
            return None
        if len(segments) < len(roles):
            segments = {}
        counts = Tally(roles, self._fetch("count_distinct", segments, entity=columns, condition=condition))
        by_segment = counts.where("is_total", [0]).by_segment(roles, "entities")
        return Distinct(by_segment, counts.where("is_total", [1]).total("entities"))

    def _expressions(self, roles: Sequence[str]) -> dict[str, str]:
        found = {}
        for role in roles:
            if role == RATED:
                if rated := self.rated():
                    found[role] = rated
            elif columns := self.roles([role]):
                found[role] = term("score", columns[0]) if role == SCORE else columns[0]
        return found

    def _fetch(self, template: str, segments: dict[str, str], **context: Any) -> list[Row]:
        sql = render(template, table=self.table.reference, segments=segments, limit=MOST_SEGMENTS + 1, **context)
        groups = self.table.fetch(sql)
        if len(groups) > MOST_SEGMENTS:
            problem = f"{', '.join(segments)} make more than {MOST_SEGMENTS:,} segments. Check those columns."
            raise TableProblem("unreadable_table", problem)
        for role in segments.keys() - {RATED, SCORE}:
            for group in groups:
                group[role] = _text(group[role])
        return groups


def _text(value: Any) -> str | None:
    """An ID reads the same whether a table stores it as text, an integer or, as pandas does beside nulls, a float."""
    if isinstance(value, float | Decimal) and value % 1 == 0:
        return str(int(value))
    return None if value is None else str(value)


def ranked(counts: Counter[Any]) -> list[Any]:
    """Segments, largest first, in an order that no engine decides."""
    return sorted(counts, key=lambda segment: (-counts[segment], repr(segment)))


def totals(entities: dict[str, Distinct | None]) -> dict[str, int | None]:
    return {name: distinct.total if distinct else None for name, distinct in entities.items()}


def entity_rows(segments: Iterable[Segment], roles: Sequence[str], entities: dict[str, Distinct | None]) -> list[Row]:
    return [
        dict(zip(roles, segment, strict=True))
        | {name: distinct.by_segment[segment] if distinct else None for name, distinct in entities.items()}
        for segment in segments
    ]
