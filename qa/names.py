"""Payers and networks by name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from qa.flags import Segment
from qa.results import Result, Row
from qa.wording import label

Pair = tuple[str | None, str | None]  # a payer's ID and a network's
T = TypeVar("T")


class Names:
    """From the rows of `payers` and `networks` sections. The first row that gives a name decides."""

    def __init__(self, rows: Sequence[Row], by_payer: bool = True) -> None:
        def known(key: str, value: str) -> dict[str | None, str]:
            return {row[key]: row[value] for row in reversed(rows) if row.get(key) is not None and row.get(value)}

        self._payers, self._networks = known("payer_id", "payer_name"), known("network_id", "network_name")
        self._owners = known("network_id", "payer_id")
        self._by_payer = by_payer  # whether the table has payers

    @classmethod
    def of(cls, *results: Result) -> "Names":
        return cls(named_rows(results))

    def owner(self, network_id: str | None) -> str | None:
        """The payer with most of the network's rows."""
        return self._owners.get(network_id)

    def of_payer(self, payer_id: str | None) -> list[str]:
        """All that a configuration may call the payer."""
        return [name for name in (payer_id, self._payers.get(payer_id)) if name]

    def payer(self, payer_id: str | None, finding: str) -> Segment:
        name = _with_id(self._payers.get(payer_id), "Payer", payer_id)
        return Segment(name=name, finding=finding, place={"payer_id": payer_id}, aliases=self.of_payer(payer_id))

    def network(self, network_id: str | None, finding: str) -> Segment:
        return self._network(self.owner(network_id), network_id, finding)

    def pair(self, pair: Pair, finding: str) -> Segment:
        segment = self._network(*pair, finding)
        if self._by_payer:
            segment.place = {"payer_id": pair[0], **segment.place}
        return segment

    def _network(self, payer_id: str | None, network_id: str | None, finding: str) -> Segment:
        own = self._networks.get(network_id)
        name = _with_id(own, "Network", network_id, always=True)
        aliases = [alias for alias in (name, own, network_id) if alias]
        if payer_id is not None:
            payer = self.payer(payer_id, "")
            aliases += [payer.name, *payer.aliases]
            name += "" if name.startswith(f"{self._payers.get(payer_id, payer.name)} ") else f" of {payer.name}"
        return Segment(name=name, finding=finding, place={"network_id": network_id}, aliases=aliases)

    def rolled_up(
        self, found: Mapping[Pair, T], among: Iterable[Pair], describe: Callable[[list[T]], tuple[float, str]]
    ) -> list[Segment]:
        """One segment for each network where something was found or, if that is all of a payer's, for the payer.

        `describe` gives the findings of a segment a weight and words. The heaviest comes first.
        """
        networks: dict[str | None, list[Pair]] = defaultdict(list)
        for pair in sorted({*among, *found}, key=repr):
            networks[pair[0]].append(pair)
        weighed = []
        for payer_id, pairs in networks.items():
            whole = payer_id is not None and len(pairs) > 1 and all(pair in found for pair in pairs)
            parts: Collection[list[Pair]] = [pairs] if whole else [[pair] for pair in pairs if pair in found]
            for part in parts:
                weight, finding = describe([found[pair] for pair in part])
                weighed.append((weight, self.payer(payer_id, finding) if whole else self.pair(part[0], finding)))
        return [segment for _, segment in sorted(weighed, key=lambda each: -each[0])]


def named_rows(results: Iterable[Result]) -> list[Row]:
    sections = [result.section(name) for result in results for name in ("payers", "networks")]
    return [row for section in sections if section for row in section.rows]


def _with_id(name: str | None, kind: str, identifier: str | None, always: bool = False) -> str:
    if not name:
        return f"{kind} {label(identifier)}"
    return name if identifier in name.split() and not always else f"{name} ({identifier})"
