"""Which target runs each seed of a random history."""

import pytest

_IN_CI = 3


def seeds(count, first=0):
    """`make test` runs the first, `make test-slow` the next two, and `make sweep` the others."""
    marks = [(), *[pytest.mark.slow] * (_IN_CI - 1), *[pytest.mark.sweep] * (count - _IN_CI)]
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks, first)]
