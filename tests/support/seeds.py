"""Which target runs each seed of a random history."""

import pytest

_IN_CI = 3
_QUICK_MOVES = 5


def seeds(count, first=0):
    """`make test` runs the first, `make test-slow` the next two, and `make sweep` the others."""
    marks = [(), *[pytest.mark.slow] * (_IN_CI - 1), *[pytest.mark.sweep] * (count - _IN_CI)]
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks, first)]


def most_moves(request):
    """`make test` lives only the start of a history."""
    return None if any(map(request.node.get_closest_marker, ("slow", "sweep"))) else _QUICK_MOVES
