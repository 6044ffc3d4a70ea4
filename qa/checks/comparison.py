"""What the checks against the baseline's sample share."""

from collections.abc import Callable, Iterable

import numpy as np

from qa.checks.scan import Scan
from qa.describe import Evidence, as_segments
from qa.flags import Place, Segment
from qa.labels import Labels
from qa.pairing import Pairing
from qa.results import Result
from qa.search import Found, Question, search
from qa.wording import listed

_MOST_CHURN = 0.125  # a larger share in an earlier build was a one-off, not usual churn
_STEPS_OF_HISTORY = 2


def search_beyond_churn(scan: Scan, pairing: Pairing, question: Callable[[Pairing], Question]) -> list[Found]:
    """Search with the segment's own history: it may reach twice the share that it had in each of two earlier builds."""

    def usual(place: Place) -> float:
        shares = []
        for step in scan.samples.earlier_steps:
            asked, inside = question(step), step.labels.rows_in(place)
            net = (asked.hits.astype(float) - asked.offsets)[inside].sum()
            shares.append(net / max(1, asked.among[inside].sum()))
        return 2 * min(shares) if len(shares) >= _STEPS_OF_HISTORY and min(shares) <= _MOST_CHURN else 0

    return search(pairing.labels, question(pairing), pairing.weights, usual)


def segments_of(
    scan: Scan, pairing: Pairing, evidence: Iterable[Evidence], labels: Labels | None = None
) -> list[Segment]:
    return as_segments(evidence, labels or pairing.labels, pairing.weights, scan.names, scan.main_columns[:1])


def against_baselines(scan: Scan, compare: Callable[[Pairing], list[Segment]]) -> list[Segment]:
    """Against the baseline or, if that shows nothing, against the furthest build, which shows a slow decline."""
    pairings = scan.samples.pairings[: len(scan.baselines.trend)]
    return next(filter(None, map(compare, [*pairings[:1], *pairings[1:][-1:]])), [])


def flag_segments(scan: Scan, result: Result, code: str, opening: str, segments: list[Segment]) -> None:
    if segments:
        result.flag(code, f"{opening}. {listed(segments)}.", segments, scan.shape.rows_in(segments))


def prices(scan: Scan, values: np.ndarray) -> np.ndarray:
    """NaN for placeholders and rates of zero or less. Other flags report those, and repairing one is not a shift."""
    low, high = scan.ordinary_rates
    if not len(odd := np.flatnonzero((values <= low) | (values >= high))):
        return values
    kept = values.copy()
    kept[odd[(values[odd] <= 0) | np.isin(values[odd], scan.config.placeholder_rates)]] = np.nan
    return kept
