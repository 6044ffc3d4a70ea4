"""Which target runs each seed of a random history."""

import pytest


def seeds(count, first=0, quick=0, slow=1):
    """`make test` runs the first `quick` seeds, `make test-slow` the next `slow`, and `make sweep` the others."""
    marks = [*[()] * quick, *[pytest.mark.slow] * slow, *[pytest.mark.sweep] * (count - quick - slow)]
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks, first)]
