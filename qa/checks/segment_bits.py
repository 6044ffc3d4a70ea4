"""Give each of a few segments a bit of a 64-bit integer. A row's bit is the product of a weight for each column."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from qa.checks.tally import Segment, Tally, ranked

_BITS = 62  # twice the highest must still fit a signed integer
_LONGEST_VALUE = 200


class SegmentBits(NamedTuple):
    weights: dict[str, dict[str, int]]  # by role and value; a value that isn't listed weighs 1
    bits: dict[Segment, int]


def assign_bits(tally: Tally, roles: Sequence[str]) -> SegmentBits | None:
    """None where the tally has too many segments, or values too long for a statement."""
    weights, stride = {}, 1
    for role in roles:
        values = ranked(tally.by(role))
        unlisted = None if None in values else values[-1]  # null equals nothing, so it can't be listed
        listed = [value for value in values if value != unlisted]
        if stride * len(values) > _BITS or any(len(value) > _LONGEST_VALUE for value in listed):
            return None
        if listed:
            weights[role] = {value: 2 ** (stride * place) for place, value in enumerate(listed, 1)}
        stride *= len(values)
    bits = {
        segment: prod(weights.get(role, {}).get(value, 1) for role, value in zip(roles, segment, strict=True))
        for segment in tally.by_segment(roles)
    }
    return SegmentBits(weights, bits)
