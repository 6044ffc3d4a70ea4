"""Counts and names as flags and reports word them."""

from collections.abc import Sequence

from hippo.pages.formats import number, percent

_MOST_NAMED = 10


def share(part: int | None, whole: int | None) -> float | None:
    """For display. Thresholds are compared on the counts."""
    return part / whole if part is not None and whole else None


def label(segment: object) -> str:
    return "(null)" if segment is None else str(segment) or "(empty)"


def listed(names: Sequence[object], most: int = _MOST_NAMED) -> str:
    rest = f"; and {len(names) - most:,} more" if len(names) > most else ""
    return "; ".join(map(str, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def times(ratio: float | None) -> str:
    """x100, x1.4, x0.01"""
    return number(None) if ratio is None else f"x{float(f'{ratio:.3g}'):,g}"


def portion(part: int, whole: int, noun: str = "row") -> str:
    return f"{part:,} of {counted(whole, noun)} ({percent(share(part, whole))})"
