"""One line of a draft."""

from collections.abc import Iterable, Sequence
from re import fullmatch
from typing import Any, NamedTuple


class Candidate(NamedTuple):
    value: Any
    result: str  # what it would give, and what it means


class Guess(NamedTuple):
    value: Any
    why: str  # what to check
    candidates: Sequence[Candidate] = ()


Lines = dict[str, Any]  # a value, a Guess, or further lines


def share(cells: Iterable[str], form: str) -> float:
    fits = [bool(fullmatch(form, cell)) for cell in cells]
    return sum(fits) / len(fits) if fits else 0
