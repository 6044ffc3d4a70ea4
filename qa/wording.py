"""Counts and names as flags and reports word them."""

import calendar
import re
from collections.abc import Sequence

from hippo.pages.formats import number, percent

_MOST_NAMED = 10


def share(part: int | None, whole: int | None) -> float | None:
    """For display. Thresholds are compared on the counts."""
    return part / whole if part is not None and whole else None


def label(segment: object) -> str:
    return "(null)" if segment is None else str(segment) or "(empty)"


def on_one_line(text: str) -> str:
    """For a log, where a name from the table mustn't start a line or drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(names: Sequence[object], most: int = _MOST_NAMED) -> str:
    rest = f"; and {len(names) - most:,} more" if len(names) > most else ""
    return "; ".join(map(str, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def times(ratio: float | None) -> str:
    """x100, x1.4, x0.01"""
    return number(None) if ratio is None else f"x{multiple(ratio)}"


def multiple(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}"


def rough_share(part: float) -> str:
    """For an estimate, whose decimals would mean nothing. Only a whole is 100%."""
    return percent(part, 0 if 0.01 <= part <= 0.99 or part == 1 else 1)


def month_name(sub_version: str) -> str:
    """January for 2026_01. Any other form stays as it is."""
    month = re.fullmatch(r"\d{4}[_-](0?[1-9]|1[0-2])", sub_version)
    return calendar.month_name[int(month[1])] if month else sub_version


def portion(part: int, whole: int, noun: str = "row") -> str:
    return f"{part:,} of {counted(whole, noun)} ({percent(share(part, whole))})"
