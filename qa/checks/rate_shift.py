"""The rates of the same `roid`s in earlier builds: a fault moves a segment one way or far, and churn scatters."""

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import pairwise

import numpy as np

from qa.checks.comparison import against_baselines, flag_segments, prices, search_beyond_churn, segments_of
from qa.checks.scan import Scan
from qa.describe import Evidence, of_ratios
from qa.flags import Segment
from qa.pairing import Pairing
from qa.results import Result
from qa.search import Found, Question, search
from qa.wording import listed

_ROUNDING = 1e-9  # in binary, a rise of exactly 15% may come out just over it
_GROSS = 10  # no contract moves a rate by this factor, so it is a fault even in a single provider
_CREEP_STEPS, _CREEP_STEP = 3, 0.005
_WORTH_A_NOTE = 0.02

Ratios = Callable[[Pairing, str], np.ndarray]


def check_rate_shift(scan: Scan, result: Result) -> None:
    @cache
    def ratios(pairing: Pairing, column: str) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.clip(prices(scan, pairing.new(column)) / prices(scan, pairing.old(column)), 1e-300, 1e300)

    def moved(pairing: Pairing) -> list[Segment]:
        evidence = [each for column in pairing.columns for each in _moved(scan, pairing, column, ratios)]
        return segments_of(scan, pairing, evidence)

    segments = against_baselines(scan, moved)
    known = [*(segment.place for segment in segments), *scan.baselines.accepted_shifts]
    segments += [segment for segment in _crept(scan, ratios) if segment.place not in known]
    flag_segments(scan, result, "rate_shift", "Rates moved", segments)
    if not segments and scan.samples.pairings:
        _note_small_shifts(scan, result, scan.samples.pairings[0], ratios)


def _moved(scan: Scan, pairing: Pairing, column: str, ratios: Ratios) -> Iterator[Evidence]:
    """Each question leaves out the rates that those before it explained."""
    fewest = scan.config.thresholds.fewest_rates
    unexplained = ~np.isnan(ratios(pairing, column))

    def question(sides: Pairing, kind: str) -> Question:
        ratio, threshold = ratios(sides, column), partial(scan.threshold, labels=sides.labels)
        among = unexplained if sides is pairing else ~np.isnan(ratio)
        if kind in ("up", "down"):
            change = (ratio - 1 if kind == "up" else 1 - ratio) > threshold("rate_shift_change") + _ROUNDING
            return Question(among & change, among, threshold("rate_shift_share"), fewest=fewest)
        factor = np.maximum(threshold("rate_jump_factor"), _GROSS if kind == "gross" else 1)
        hits = among & ((ratio > factor) | (ratio < 1 / factor))
        return Question(hits, among, threshold("rate_jump_share"), fewest=fewest, gross=kind == "gross")

    # Over several builds, ordinary jumps add up, so only a shift counts there.
    kinds = ("jump", "gross", "up", "down") if pairing is scan.samples.pairings[0] else ("up", "down")
    places: dict[tuple, Found] = {}
    for kind in kinds:
        for found in search_beyond_churn(scan, pairing, partial(question, kind=kind)):
            unexplained[found.hits] = False
            before = places.get(key := tuple(found.place.items()), found)
            places[key] = before._replace(hits=np.union1d(before.hits, found.hits))
    for found in places.values():
        yield of_ratios(found, ratios(pairing, column), column, f"{pairing.old_name}'s")


def _crept(scan: Scan, ratios: Ratios) -> list[Segment]:
    """Most rates moved the same way in every step. A yearly rise is one step, so it doesn't count."""
    pairings = scan.samples.pairings[:_CREEP_STEPS]
    if len(pairings) < _CREEP_STEPS:
        return []
    furthest, rows, evidence = pairings[-1], len(pairings[0].new_sample.table), []
    limit = scan.threshold("rate_creep_change", furthest.labels)
    for column in (name for name in furthest.columns if name in pairings[0].columns):
        totals = [furthest.padded(ratios(pairing, column)[:rows]) for pairing in pairings]
        steps = [totals[0], *(further / nearer for nearer, further in pairwise(totals))]
        least, most = reduce(np.minimum, steps), reduce(np.maximum, steps)
        among = ~np.isnan(least)
        rose, fell = (
            (least > 1 + _CREEP_STEP) & (totals[-1] > 1 + limit),
            (most < 1 - _CREEP_STEP) & (totals[-1] < 1 - limit),
        )
        for moves, hits in (("rises", rose), ("falls", fell)):
            question = Question(hits, among, 0.5, fewest=scan.config.thresholds.fewest_rates)
            for found in search(furthest.labels, question, furthest.weights):
                against = f"{furthest.old_name}'s, after {_CREEP_STEPS} {moves} in a row"
                evidence.append(of_ratios(found, totals[-1], column, against))
                evidence[-1].since = scan.baselines.results[_CREEP_STEPS - 2].month
    return segments_of(scan, furthest, evidence)


def _note_small_shifts(scan: Scan, result: Result, pairing: Pairing, ratios: Ratios) -> None:
    evidence = []
    for column in set(scan.main_columns[:1]) & set(pairing.columns):
        ratio = ratios(pairing, column)
        for hits in (ratio > 1 + _WORTH_A_NOTE, ratio < 1 - _WORTH_A_NOTE):
            question = Question(hits, ~np.isnan(ratio), 0.5, fewest=scan.config.thresholds.fewest_rates)
            found = search(pairing.labels, question, pairing.weights)
            evidence += [of_ratios(each, ratio, column, f"{pairing.old_name}'s") for each in found]
    if evidence:
        result.event(f"Rates moved within the limits. {listed(segments_of(scan, pairing, evidence), 3)}.")
