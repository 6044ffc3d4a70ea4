"""Rows and rates that the baseline had and this table lacks, by segment and in total."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

import numpy as np

from qa.checks.comparison import against_baselines, flag_segments, search_beyond_churn, segments_of
from qa.checks.scan import Scan
from qa.describe import Evidence, of_share
from qa.flags import WHOLE_BUILD, Segment, Size
from qa.labels import SEGMENT_ROLES
from qa.pairing import Pairing
from qa.results import Result
from qa.sample import NON_OUTLIER
from qa.search import Question, search
from qa.wording import rough_share

# Losing this share counts in a segment of any size. Rows leave with their providers, so they may lose more.
_OF_ROWS, _OF_RATES = 0.5, 0.25


def check_drift(scan: Scan, result: Result) -> None:
    segments = against_baselines(scan, lambda pairing: segments_of(scan, pairing, _by_segment(scan, pairing)))
    flag_segments(scan, result, "drift", "Coverage changed", segments)


def check_totals(scan: Scan, result: Result) -> None:
    """Exact counts of the whole table, for what no segment of the sample has shown."""
    for earlier in scan.baselines.trend[:1] + scan.baselines.trend[1:][-1:]:
        if not any(flag.code == "drift" for flag in result.flags):
            flag_segments(scan, result, "drift", "Coverage changed", list(_in_total(scan, result, earlier)))


def _by_segment(scan: Scan, pairing: Pairing) -> Iterator[Evidence]:
    if pairing.old_sample.only_rates:
        return
    alike = scan.baseline and scan.baseline.non_outlier_score == scan.config.thresholds.non_outlier_score
    scores = [NON_OUTLIER] if alike and NON_OUTLIER in pairing.new_sample.table.column_names else []
    for column in (None, *pairing.columns, *scores):
        question = partial(_loss, scan, column)
        noun = {None: "rows", NON_OUTLIER: "non-outlier rates"}.get(column, "rates")
        for found in search_beyond_churn(scan, pairing, question):
            gained = int(np.sum(question(pairing).offsets * pairing.labels.rows_in(found.place)))
            words = f"lost {{share}} of {pairing.old_name}'s {noun}"
            yield of_share(found, words, noun, column if noun == "rates" else None, min(gained, len(found.hits) - 1))
    if pairing is scan.samples.pairings[0]:
        yield from _growth(scan, pairing)


def _loss(scan: Scan, column: str | None, pairing: Pairing) -> Question:
    """Of rows or, in the rows that both sides have, of one column's values. What came offsets what went."""
    if column:
        had, has = (pairing.matched & ~np.isnan(side(column)) for side in (pairing.old, pairing.new))
    else:
        had, has = pairing.matched | pairing.gone, pairing.matched | pairing.added
    limit, rows = (scan.threshold(name, pairing.labels) for name in ("drift_share", "drift_rows"))
    fewest = scan.config.thresholds.fewest_rates
    return Question(had & ~has, had, limit, has & ~had, fewest, rows, _OF_RATES if column else _OF_ROWS)


def _growth(scan: Scan, pairing: Pairing) -> Iterator[Evidence]:
    """Of segments that were there before. A new payer, network or state is no growth."""
    added = pairing.added.copy()
    for role in SEGMENT_ROLES:
        codes = pairing.labels.codes([role])
        added &= np.bincount(codes, pairing.matched | pairing.gone)[codes] > 0
    rise, rows = float(scan.config.thresholds.drift_rise), scan.threshold("drift_rows", pairing.labels)
    fewest = scan.config.thresholds.fewest_rates
    question = Question(added, added | pairing.matched, rise / (1 + rise), pairing.gone, fewest, rows, 1)
    for found in search(pairing.labels, question, pairing.weights):
        before = int(np.sum((pairing.matched | pairing.gone) & pairing.labels.rows_in(found.place)))
        growth = len(found.among) / max(1, before) - 1
        finding = f"has {rough_share(growth)} more rows than in {pairing.old_name}"
        yield Evidence(found.place, found.hits, finding, Size(share=growth, of="new rows"))


def _in_total(scan: Scan, result: Result, earlier: Result) -> Iterator[Segment]:
    limits, then = scan.config.thresholds, scan.baselines.called(earlier)
    counts = {"rows": (earlier.row_count, result.row_count)}
    if earlier.non_outlier_score == result.non_outlier_score:
        titles = {"rows": "covered rows", "providers": "providers", "codes": "codes"}
        counts |= {title: (earlier.coverage.get(name), result.coverage.get(name)) for name, title in titles.items()}
    elif earlier is scan.baseline:
        result.notes.append("Not checked for lost non-outlier rates: the baseline counts other scores.")
    if counts.get("covered rows") == counts["rows"]:
        del counts["covered rows"]
    for title, (old, new) in counts.items():
        if not old or new is None:
            continue
        distinct = not title.endswith("rows")
        fewest = Decimal(limits.drift_distinct_count if distinct else limits.drift_rows)
        change = f"from {old:,} in {then} to {new:,}"
        if old - new > max(fewest, old * (limits.drift_distinct_share if distinct else limits.drift_share)):
            lost = 1 - new / old
            rows = round(lost * (earlier.row_count or 0)) if distinct else old - new
            finding = f"lost {title}, {change}"
            yield Segment(name=WHOLE_BUILD, finding=finding, rows=rows, size=Size(share=lost, of=title))
        elif distinct and earlier is scan.baseline and new - old > max(fewest, old * limits.drift_distinct_rise):
            result.event(f"At {result.checkpoint}, {title} rose {change}.")
