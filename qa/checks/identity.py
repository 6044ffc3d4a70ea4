"""Whether the table can be compared with its baseline: its `roid`s are the same, mean the same, and it is no copy."""

import numpy as np

from qa.checks.comparison import flag_segments, segments_of
from qa.checks.scan import Scan
from qa.describe import of_share
from qa.results import Result
from qa.sample import NON_OUTLIER
from qa.search import Question, search
from qa.subject import NotChecked


def check_samples_exist(scan: Scan, result: Result) -> None:
    if not scan.baseline:
        return
    if not scan.samples.own:
        raise NotChecked("Not checked by segment: rows can't be matched without a roid, or a provider ID and a code.")
    again = f"Check {scan.baseline.month} again"
    if not scan.samples.earlier and scan.baseline.table:
        result.no_baseline = f"the baseline's sample of rows is missing or damaged. {again}"
    elif not scan.samples.earlier:
        raise NotChecked(f"Not checked for rate_shift, or by segment: the baseline keeps no sample. {again}.")
    elif scan.samples.pairings[0].old_sample.only_rates:
        raise NotChecked(f"Not checked for lost rows by segment: the baseline keeps only a few rate columns. {again}.")


def check_keys_match(scan: Scan, result: Result) -> None:
    limits = scan.config.thresholds
    for pairing in scan.samples.pairings[:1]:
        had = pairing.matched | pairing.gone
        question = Question(pairing.gone, had, float(limits.unmatched_share), fewest=limits.fewest_rates)
        words = f"roids are new: {{share}} of {pairing.old_name}'s match none, so their rates can't be compared"
        # Where nothing took their place, the rows were lost, which is drift.
        evidence = [
            of_share(found, words, "roids")
            for found in search(pairing.labels, question, pairing.weights)
            if np.count_nonzero(pairing.added & pairing.labels.rows_in(found.place)) > len(found.hits) / 2
        ]
        segments = segments_of(scan, pairing, evidence)
        if len(pairing.old_sample.table) and not pairing.matched.any() and not segments:
            segments = [scan.names.segment({}, f"roids are new: none matches {pairing.old_name}'s")]
        flag_segments(scan, result, "keys_changed", "Too few roids match the baseline", segments)


def check_labels_kept(scan: Scan, result: Result) -> None:
    limits = scan.config.thresholds
    for pairing in scan.samples.pairings[:1]:
        labels, evidence = pairing.old_labels, []
        for role in labels.roles:
            hits = pairing.relabelled(role)
            question = Question(hits, pairing.matched, float(limits.drift_share), fewest=limits.fewest_rates)
            words = f"{scan.shape.roles[role]} differs from {pairing.old_name}'s for {{share}} of its roids"
            evidence += [of_share(found, words, role) for found in search(labels, question, pairing.weights)]
        segments = segments_of(scan, pairing, evidence, labels)
        flag_segments(scan, result, "id_changed", "The same roids describe other rows", segments)


def check_is_new(scan: Scan, result: Result) -> None:
    """Another version of the same month may well be the same. So may a table that has no rates yet."""
    if not scan.samples.pairings or not scan.baseline or scan.baseline.month == scan.request.sub_version:
        return
    pairing = scan.samples.pairings[0]
    rates = [(pairing.old(column), pairing.new(column)) for column in (*pairing.columns, NON_OUTLIER)]
    if pairing.old_sample.only_rates:
        rates = [(old[~np.isnan(old)], new[~np.isnan(old)]) for old, new in rates]
    same_rows = result.row_count == scan.baseline.row_count and not (pairing.gone | pairing.added).any()
    result.unchanged = (
        same_rows
        and all(np.array_equal(old, new, equal_nan=True) for old, new in rates)
        and not any(pairing.relabelled(role).any() for role in pairing.old_labels.roles)
    )
    compared = sum(np.count_nonzero(pairing.old(column) > 0) for column in scan.main_columns)
    if result.unchanged and compared >= scan.config.thresholds.fewest_rates:
        result.flag("stale_copy", f"The whole build is a copy of {pairing.old_name}'s: no row or rate differs.")
