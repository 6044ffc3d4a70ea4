"""Rates with no earlier one to compare with: a new payer's, newly rated rows', and all of a first build's."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from qa.checks.comparison import flag_segments, prices, segments_of
from qa.checks.scan import Scan
from qa.describe import Evidence, of_ratios
from qa.labels import Labels
from qa.pairing import Pairing
from qa.results import Result
from qa.sample import Sample
from qa.search import Question, search

_PEERS = ("provider_type", "billing_code_type", "billing_code")
_FEWEST_PEERS = 3
_PERCENTAGE = re.compile("pct$|percent")
_OWN_LEVEL_FACTOR = 1.5  # a payer whose roids are new is held to its own earlier level, which is known more closely


def check_new_rates(scan: Scan, result: Result) -> None:
    if not (sample := scan.samples.own):
        return
    nothing = Sample(sample.table.slice(0, 0), {})
    pairing = scan.samples.pairings[0] if scan.samples.pairings else Pairing(nothing, sample, "")
    if not pairing.old_sample.only_rates:
        evidence = [each for column in sample.rate_columns for each in _implausible(scan, pairing, column)]
        segments = segments_of(scan, pairing, evidence)
        flag_segments(scan, result, "implausible_rate", "New rates are far from others", segments)


def _implausible(scan: Scan, pairing: Pairing, column: str) -> Iterator[Evidence]:
    limits, labels = scan.config.thresholds, pairing.labels
    old, new = prices(scan, pairing.old(column)), prices(scan, pairing.new(column))
    unexplained = (pairing.added | pairing.matched) & np.isnan(old) & ~np.isnan(new)
    medicare_column = scan.shape.roles.get("medicare_rate", "").lower()
    if np.count_nonzero(unexplained) < limits.fewest_rates or column == medicare_column:
        return
    medicare = prices(scan, np.fmax(pairing.new(medicare_column), pairing.old(medicare_column)))
    if _PERCENTAGE.search(column):
        medicare = np.ones(len(new))  # a percentage of charges doesn't grow with the service's price
    known = new if np.isnan(old).all() else old
    with np.errstate(all="ignore"):
        by_medicare = medicare * _medians(labels, ["provider_type"], known / medicare)
        by_code = _medians(labels, _PEERS, known) if "billing_code" in labels.roles else by_medicare
        peers = np.where(np.isnan(by_code), by_medicare, by_code)
        own_level = _medians(labels, ["payer_id"], old / peers, where=_rekeyed(pairing))
        references = [
            (f"{pairing.old_name}'s level", new / peers / own_level, _OWN_LEVEL_FACTOR),
            ("comparable rates", new / peers, float(limits.peer_factor)),
        ]
        if column in scan.main_columns:
            references.append(("Medicare's", new / medicare, float(limits.medicare_factor)))
    for against, ratios, factor in references:
        for far in (ratios > factor, ratios < 1 / factor):
            among = unexplained & np.isfinite(ratios) & (ratios > 0)
            for found in search(labels, Question(among & far, among, 0.5, fewest=limits.fewest_rates), pairing.weights):
                unexplained[found.among] = False
                yield of_ratios(found._replace(hits=found.among), ratios, column, against, "new rates")


def _rekeyed(pairing: Pairing) -> np.ndarray:
    """The rows of payers that lost most of their roids."""
    payers = pairing.labels.codes(["payer_id"])
    return (np.bincount(payers, pairing.gone) > np.bincount(payers, pairing.matched))[payers]


def _medians(labels: Labels, roles: Sequence[str], values: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
    """For each row, the median of its group's values, or NaN if the group has too few."""
    codes, rows = labels.codes(roles), np.flatnonzero(~np.isnan(values) & where)
    rows = rows[np.argsort(values[rows])]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    counts = np.bincount(codes[rows], minlength=codes.max() + 1)
    middles = np.append(values[rows], np.nan)[np.cumsum(counts) - counts + counts // 2]
    return np.where(counts >= _FEWEST_PEERS, middles, np.nan)[codes]
