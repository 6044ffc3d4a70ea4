"""What is wrong with a build, each thing once, at the stage where it first shows."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from qa.flags import Flag, Segment
from qa.names import Names
from qa.results import Result

# These follow from most other faults, so they are causes only where no other flag names the place.
_SYMPTOMS = ("row_count_changed", "drift")
_MOST_LISTED = 4

Place = frozenset[tuple[str, str | None]]


class Cause(BaseModel):
    code: str
    what: str
    checkpoint: str

    def __str__(self) -> str:
        return f"{self.what}, first seen at {self.checkpoint}"


def find_causes(results: Mapping[str, Result]) -> list[Cause]:
    """`results` are in the order of their stages. Waived flags and segments are left out."""
    names = Names.of(*results.values())
    seen: dict[str, set[Place]] = {}
    causes: list[Cause] = []
    for checkpoint, result in results.items():
        flags = [flag for flag in result.flags if not flag.waived]
        for flag in sorted(flags, key=lambda flag: _SYMPTOMS.index(flag.code) if flag.code in _SYMPTOMS else -1):
            found = _new_findings(flag, seen, names)
            causes += [Cause(code=flag.code, what=what, checkpoint=checkpoint) for what in found]
    return causes


def _new_findings(flag: Flag, seen: dict[str, set[Place]], names: Names) -> Iterator[str]:
    first, own = flag.code not in seen, seen.setdefault(flag.code, set())
    if not flag.segments:
        # Each table that is missing or empty is a cause of its own.
        if first or flag.code.endswith("_table"):
            yield _titled(flag, flag.message.removesuffix("."))
        return
    places = [(segment, _place(segment, names)) for segment in flag.segments if not segment.waived]
    new = [(segment, place) for segment, place in places if not _within(place, own)]
    if flag.code in _SYMPTOMS:
        named = {place for code, known in seen.items() if code != flag.code for place in known}
        payers = {frozenset(key for key in place if key[0] == "payer_id") for place in named} - {frozenset()}
        new = [(segment, place) for segment, place in new if not _within(place, named) and place not in payers]
        # Totals and other broad figures move with what is already known, unless they moved first and most.
        if not first or new[:1] != places[:1]:
            new = [(segment, place) for segment, place in new if {"payer_id", "network_id"} & segment.place.keys()]
    own.update(place for _, place in places)
    if len(new) > _MOST_LISTED or (flag.code == "drift" and len(new) > 1):
        yield _titled(flag, f"{new[0][0]}, and {len(new) - 1:,} more with {flag.code}")
    else:
        yield from (_titled(flag, str(segment)) for segment, _ in new)


def _place(segment: Segment, names: Names) -> Place:
    keys = segment.place or {"name": segment.name}
    if "network_id" in keys and (owner := names.owner(keys["network_id"])):
        keys = {"payer_id": owner, **keys}
    return frozenset(keys.items())


def _within(place: Place, known: set[Place]) -> bool:
    """A payer takes in its networks."""
    return place in known or frozenset(key for key in place if key[0] == "payer_id") in known


def _titled(flag: Flag, what: str) -> str:
    return what if flag.is_built_in else f"{what} ({flag.code})"
