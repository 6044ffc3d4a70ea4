"""What a search found in a sample, as the segments of a flag."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from qa.flags import Place, Segment, Size
from qa.labels import Labels
from qa.names import Names
from qa.search import Found
from qa.wording import multiple, rough_share

_NEARLY_ALL = 0.9


@dataclass
class Evidence:
    """The rows of one segment that a check found."""

    place: Place
    hits: np.ndarray
    finding: str
    size: Size
    columns: list[str] = field(default_factory=list)
    since: str | None = None


def of_share(found: Found, words: str, of: str, column: str | None = None, offsets: float = 0) -> Evidence:
    """`words` has a place for the share, and `of` says what it is a share of."""
    share = (len(found.hits) - offsets) / len(found.among)
    finding = words.replace("{share}", rough_share(share), 1)
    return Evidence(found.place, found.hits, finding, Size(share=share, of=of), [column] if column else [])


def of_ratios(found: Found, ratios: np.ndarray, column: str, against: str, noun: str = "rates") -> Evidence:
    """As "rates are 100 times January's", with the share where it isn't nearly all."""
    moved, share = ratios[found.hits], len(found.hits) / len(found.among)
    if 1 - _NEARLY_ALL < np.mean(moved > 1) < _NEARLY_ALL:
        factor = float(np.median(np.maximum(moved, 1 / moved)))
        distance = f"{multiple(factor)} times" if factor >= 2 else rough_share(factor - 1)
        finding = f"{noun} are {distance} above or below {against}"
    else:
        factor = float(np.median(moved))
        finding = f"{noun} are {multiple(factor)} times {against}"
    part = "" if share >= _NEARLY_ALL else f" in {rough_share(share)} of cases"
    return Evidence(found.place, found.hits, finding + part, Size(factor=factor, share=share), [column])


def as_segments(
    evidence: Iterable[Evidence], labels: Labels, weights: np.ndarray, names: Names, unnamed: Collection[str] = ()
) -> list[Segment]:
    """The most rows first. Columns that show the same thing in one place make one segment.

    `unnamed` are the columns that "rates" means without saying so.
    """

    def rows(each: Evidence) -> int:
        return round(weights[each.hits].sum())

    merged: list[Evidence] = []
    for each in sorted(evidence, key=rows, reverse=True):
        if same := next((it for it in merged if it.place == each.place and _alike(it, each)), None):
            same.hits = np.union1d(same.hits, each.hits)
            same.columns = list(dict.fromkeys([*same.columns, *each.columns]))
        else:
            merged.append(each)
    segments = []
    for each in sorted(merged, key=rows, reverse=True):
        others = [] if set(each.columns) & set(unnamed) else each.columns
        segment = names.segment(each.place, each.finding, labels.shared(each.hits))
        if others and not each.place:
            segment.aliases.append(segment.name)
            segment.name = " and ".join(others[:2])
        elif others:
            segment.finding += f", in {' and '.join(others[:2])}"
        segment.aliases += each.columns
        segment.rows, segment.estimated = rows(each), bool(weights[each.hits].max() > 1)
        segment.size, segment.columns, segment.since = each.size, each.columns, each.since
        segments.append(segment)
    return segments


def _alike(larger: Evidence, other: Evidence) -> bool:
    both_ways = larger.size.covers_factor(other.size) and other.size.covers_factor(larger.size)
    return both_ways and larger.size.of == other.size.of
