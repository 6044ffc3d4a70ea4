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

    def distinct(self, entity: str, roles: Sequence[str]) -> Distinct:
        seen = defaultdict(set)
        for group in self.groups:
            if group[entity] is not None:
                seen[tuple(group[role] for role in roles)].add(group[entity])
        by_segment = Counter({segment: len(values) for segment, values in seen.items()})
        return Distinct(by_segment, len(set().union(*seen.values())))


class Scan:
    """Asks by role, and remembers each column that it wanted and didn't find."""

    def __init__(self, table: Table, config: Config) -> None:
        self.table, self.config = table, config
        self._present = {name.lower(): name for name in table.columns()}
        self.missing: dict[str, str] = {}

    def columns(self, names: Sequence[str]) -> list[str] | None:
        """The quoted names, or None unless the table has them all."""
        absent = [name for name in names if name.lower() not in self._present]
        self.missing |= {name: near_matches(name.lower(), self._present) for name in absent}
        return None if absent else [quote(self._present[name.lower()]) for name in names]

    def require(self, *roles: str) -> None:
        self._expressions(roles)

    def tally(self, roles: Sequence[str], families: Sequence[list[str]] = (), rates: Sequence[str] = ()) -> Tally:
        """Leaves out the roles that the table lacks. `families` and `rates` are quoted columns."""
        segments = self._expressions(roles)
        return Tally(list(segments), self._fetch("count_rows", segments, families=families, rates=rates))

    def distinct(self, name: str, roles: Sequence[str], tally: Tally, scores: Sequence[int] = ()) -> Distinct | None:
        """Counts the entities `name` in rows with one of `scores`, if any are given. None if a column is missing."""
        entity, segments = self._expressions(ENTITIES[name]), self._expressions(roles)
        if len(entity) < len(ENTITIES[name]):
            return None
        if not scores and tally.has(*entity):
            return tally.distinct(ENTITIES[name][0], list(segments))
        score = self._expressions([SCORE])[SCORE] if scores else None
        # The total is still worth having when a segment's column is missing.
        segments = {role: segments.get(role, "0") for role in roles}
        groups = self._fetch("count_distinct", segments, entity=entity, score=score, scores=scores)
        counts = Tally(roles, groups)
        return Distinct(
            counts.where("is_total", [0]).by_segment(roles, "entities"), counts.where("is_total", [1]).total("entities")
        )

    def _expressions(self, roles: Sequence[str]) -> dict[str, str]:
        found = {}
        for role in roles:
            if role == RATED:
                if columns := self.columns(self.config.rated_columns):
                    found[role] = term("rated", columns)
            elif columns := self.columns([self.config.columns[role]]):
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
