"""Payers, networks and other segments by name."""

from collections.abc import Iterable, Sequence

from qa.flags import WHOLE_BUILD, Place, Segment
from qa.results import Result, Row
from qa.wording import label

Pair = tuple[str | None, str | None]  # a payer's ID and a network's
PAIR = ("payer_id", "network_id")
_TITLES = {"state": "state ", "provider_id": "provider "}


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
        scope: Place = {} if payer_id is None else {"payer_id": payer_id}
        return Segment(name=name, finding=finding, place={"network_id": network_id}, scope=scope, aliases=aliases)

    def segment(self, place: Place, finding: str, scope: Place | None = None) -> Segment:
        """`scope` is what else its affected rows have in common. A waiver may name that too."""
        rest = [_TITLES.get(role, "") + label(value) for role, value in place.items() if role not in PAIR]
        named = self._payer_or_network(place)
        name = ", ".join([named.name, *rest] if named else rest) or WHOLE_BUILD
        scope = (scope or {}) | place
        around = self._payer_or_network(scope)
        aliases = [*(around.aliases if around else []), *rest]
        aliases += [label(value) for role, value in place.items() if role not in PAIR]
        return Segment(name=name, finding=finding, place=place, scope=scope, aliases=list(dict.fromkeys(aliases)))

    def _payer_or_network(self, place: Place) -> Segment | None:
        if "network_id" in place:
            return self._network(place.get("payer_id", self.owner(place["network_id"])), place["network_id"], "")
        return self.payer(place["payer_id"], "") if "payer_id" in place else None


def named_rows(results: Iterable[Result]) -> list[Row]:
    sections = [result.section(name) for result in results for name in ("payers", "networks")]
    return [row for section in sections if section for row in section.rows]


def _with_id(name: str | None, kind: str, identifier: str | None, always: bool = False) -> str:
    if not name:
        return f"{kind} {label(identifier)}"
    return name if identifier in name.split() and not always else f"{name} ({identifier})"
