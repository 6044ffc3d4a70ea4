"""Counts by segment, and the arithmetic on them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from qa.results import Row

Segment = tuple[Any, ...]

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
        return sum(map(itemgetter(figure), self.groups))

    def where(self, role: str, values: Iterable[Any]) -> "Tally":
        wanted = set(values)
        return Tally(self.roles, [group for group in self.groups if group[role] in wanted])

    def having(self, figure: str) -> "Tally":
        return Tally(self.roles, [group for group in self.groups if group[figure]])

    def split(self, role: str) -> dict[Any, "Tally"]:
        """One tally for each value of the role, largest first."""
        parts = {value: Tally(self.roles, []) for value in ranked(self.by(role))}
        for group in self.groups:
            parts[group.get(role)].groups.append(group)
        return parts

    def by(self, role: str, figure: str = "row_count") -> Counter[Any]:
        return Counter({segment[0]: count for segment, count in self.by_segment([role], figure).items()})

    def by_segment(self, roles: Sequence[str], figure: str = "row_count") -> Counter[Segment]:
        counts: Counter[Segment] = Counter()
        for segment, group in zip(self._segments(roles), self.groups, strict=True):
            counts[segment] += group[figure]
        return counts

    def by_pair(self, figure: str = "row_count") -> Counter[Any]:
        return self.by_segment(["payer_id", "network_id"], figure)

    def named(self, key: str) -> list[Row]:
        """Each payer or network, largest first, with its most frequent name and, for a network, payer."""
        if not self.has(key):
            return []
        details = ["payer_name"] if key == "payer_id" else ["network_name", "payer_id"]
        rows = {value: {key: value} | dict.fromkeys(details) for value in ranked(self.by(key))}
        for role in details:
            for value, detail in ranked(self.by_segment([key, role])):
                rows[value][role] = rows[value][role] or detail or None
        return list(rows.values())

    def distinct(self, entity: str, roles: Sequence[str] = ()) -> Distinct | None:
        """For payers and networks, which are few enough to be segments themselves."""
        (key,) = ENTITIES[entity]
        if not self.has(key):
            return None
        seen = {segment for segment in self._segments([*roles, key]) if segment[-1] is not None}
        return Distinct(Counter(segment[:-1] for segment in seen), len({segment[-1] for segment in seen}))

    def _segments(self, roles: Sequence[str]) -> Iterator[Segment]:
        return (tuple(map(group.get, roles)) for group in self.groups)


def ranked(counts: Counter[Any]) -> list[Any]:
    """Segments, largest first, in the same order on every engine."""
    return sorted(counts, key=lambda segment: (-counts[segment], repr(segment)))


def totals(entities: dict[str, Distinct | None]) -> dict[str, int | None]:
    return {name: distinct.total if distinct else None for name, distinct in entities.items()}


def entity_rows(segments: Iterable[Segment], roles: Sequence[str], entities: dict[str, Distinct | None]) -> list[Row]:
    return [
        dict(zip(roles, segment, strict=True))
        | {name: distinct.by_segment[segment] if distinct else None for name, distinct in entities.items()}
        for segment in segments
    ]
