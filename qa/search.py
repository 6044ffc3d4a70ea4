"""Which segments best explain the rows that a check found: "state OH", and not its largest payer.

Every comparison is a `Question` of one form: did more than some share of a segment's rows do something? "The median
rose by 15%" is "more than half rose by 15%". Of the segments where the answer is yes, the search takes the one that
best separates those rows from the others, removes its rows, and looks again.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qa.flags import Place
from qa.labels import Labels
from qa.names import PAIR

Roles = tuple[str, ...]
_KINDS = ("state", "provider_type", "billing_code_type", "bill_type")
# Among segments that explain the same rows, the first of these names them.
_SINGLE: list[Roles] = [("payer_id",), PAIR, *((role,) for role in _KINDS)]
_CROSSED: list[Roles] = [*(("payer_id", role) for role in _KINDS), *(("state", role) for role in _KINDS[1:])]
_FINE: list[Roles] = [("provider_id",), ("billing_code_type", "billing_code")]

_STANDARD_ERRORS = 3  # thousands of segments are tested, so a share must be this far above its limit
_FEWEST_HITS = 5
_MANY_PROVIDERS = 5
_CHANCE = 15  # a segment's likelihood ratio can reach this by luck
_MOST_NAMED, _MOST_TRIED = 12, 200


@dataclass
class Question:
    """The arrays have an entry for each row of the labels: true or false, or a count where the rows are groups."""

    hits: np.ndarray
    among: np.ndarray
    limit: np.ndarray | float = 0  # the share of `among` that may be hits
    offsets: np.ndarray | float = 0  # each cancels a hit, as a row that came does one that left
    fewest: int = 0  # of `among` that a sample needs. 0 says that the counts are exact
    rows: np.ndarray | float = 0  # unless the hits stand for more rows than this, `small_limit` applies
    small_limit: float = 0
    # Whether one provider or code can be at fault alone. Otherwise its change is a renegotiation or a closure.
    gross: bool = False


class Found(NamedTuple):
    place: Place
    hits: np.ndarray  # row numbers
    among: np.ndarray


class _Candidate(NamedTuple):
    score: float
    roles: Roles
    code: int
    limit: float


Usual = Callable[[Place], float]


def search(labels: Labels, question: Question, weights: np.ndarray, usual: Usual = lambda place: 0) -> list[Found]:
    """`usual` gives a share that a segment's own history shows to be normal, and that it may reach too."""
    if question.hits.sum() < (_FEWEST_HITS if question.fewest else 1):
        return []
    return _Search(labels, question, weights, usual).run()


class _Search:
    def __init__(self, labels: Labels, question: Question, weights: np.ndarray, usual: Usual) -> None:
        self.labels, self.question, self.weights, self.usual = labels, question, weights, usual
        self.net = question.hits.astype(float) - question.offsets
        self.left = np.flatnonzero((question.among > 0) | (self.net != 0))

    def run(self) -> list[Found]:
        everything = self.left
        found: list[Found] = []
        while (best := self._best()) is not None:
            roles, rows = best
            found.append(self._found(roles, rows))
            self.left = np.setdiff1d(self.left, rows, assume_unique=True)
            # Several segments of different kinds that hold most of the rows are a poor name for all of them.
            scattered = len(found) > 2 and len({tuple(each.place)[:1] for each in found}) > 1
            most = self.question.among[self.left].sum() < self.question.among.sum() / 2
            if len(found) > _MOST_NAMED or (scattered and most):
                return [self._found((), everything)]
        return found

    def _found(self, roles: Roles, rows: np.ndarray) -> Found:
        hits, among = (rows[counts[rows] > 0] for counts in (self.question.hits, self.question.among))
        # Only one payer may have rows to ask about, as when it is new. Then "everywhere" means that payer.
        for narrower in () if roles else (("payer_id",), ("state",)):
            codes = self.labels.codes(narrower)
            if np.ptp(codes[among]) == 0 < np.ptp(codes):
                return Found(self.labels.place(narrower, hits[0]), hits, among)
        return Found(self.labels.place(roles, hits[0]), hits, among)

    def _best(self) -> tuple[Roles, np.ndarray] | None:
        dimensions = [*_SINGLE, *(_FINE if self.question.gross else ()), *_CROSSED]
        known = [roles for roles in dimensions if set(roles) - {"payer_id"} <= set(self.labels.roles)]
        whole = next(self._confirmed(self._candidates([()])), None)
        best = next(self._confirmed(self._candidates(known)), None)
        if whole and (not best or not self._stands_out(*best)):
            best = whole
        return (best[0].roles, best[1]) if best else None

    def _stands_out(self, candidate: _Candidate, rows: np.ndarray) -> bool:
        """Whether a segment explains the hits better than "they are everywhere" does."""
        counts = self.question.hits, self.question.among
        hits, among = (each[rows].sum() for each in counts)
        other_hits, others = (each[self.left].sum() - each[rows].sum() for each in counts)
        by_chance = candidate.score < _CHANCE and other_hits >= 2 * _CHANCE
        return others > 0 and other_hits / others < 0.75 * hits / among and not by_chance

    def _candidates(self, dimensions: Sequence[Roles]) -> list[_Candidate]:
        """The segments whose share is over its limit, the best explanation first."""
        question, left = self.question, self.left
        hits, among, net = question.hits[left].astype(float), question.among[left].astype(float), self.net[left]
        hit_rows = np.flatnonzero(hits)
        # A segment needs this many hits, which rules most dimensions out before their other rows are counted.
        needed = max(_FEWEST_HITS, question.fewest * float(np.min(question.limit))) if question.fewest else 1
        candidates = []
        for rank, roles in enumerate(dimensions):
            all_codes = self.labels.codes(roles)
            if np.bincount(all_codes[left[hit_rows]], hits[hit_rows]).max(initial=0) < needed:
                continue
            codes = all_codes[left]
            found, total, lost = (np.bincount(codes, counts) for counts in (hits, among, net))
            limit = self._mean(question.limit, codes, among, total)
            if question.small_limit:
                rows = np.bincount(codes, net * self.weights[left])
                small = rows <= self._mean(question.rows, codes, among, total)
                limit = np.where(small, np.maximum(limit, question.small_limit), limit)
            if roles in _FINE:
                limit = np.maximum(limit, 0.5)
            over = (found >= needed) & (total >= question.fewest) & (self._at_least(lost, total) > limit)
            scores = _likelihood_ratio(found[over], total[over], hits.sum(), among.sum())
            # A narrower segment always fits a little better, so it has to fit clearly better.
            scores = scores * (1 - 0.002 * rank) if roles in _SINGLE else scores * 0.9 - 5
            candidates += [
                _Candidate(score, roles, int(code), limit[code])
                for score, code in zip(scores, np.flatnonzero(over), strict=True)
            ]
        return sorted(candidates, key=lambda candidate: -candidate.score)

    def _mean(self, values: np.ndarray | float, codes: np.ndarray, among: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Payers can have thresholds of their own, and a segment has the mean of its rows'."""
        if not isinstance(values, np.ndarray):
            return np.full(len(total), values)
        return np.bincount(codes, values[self.left] * among) / np.maximum(total, 1)

    def _at_least(self, hits: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The share or, in a sample, the lower end of its Wilson interval."""
        count, z = np.maximum(among, 1), _STANDARD_ERRORS if self.question.fewest else 0
        share = np.clip(hits / count, 0, 1)
        spread = z * np.sqrt(share * (1 - share) / count + z * z / (4 * count * count))
        return (share + z * z / (2 * count) - spread) / (1 + z * z / count)

    def _confirmed(self, candidates: list[_Candidate]) -> Iterator[tuple[_Candidate, np.ndarray]]:
        for candidate in candidates[:_MOST_TRIED]:
            rows = self.left[self.labels.codes(candidate.roles)[self.left] == candidate.code]
            if not self.question.fewest or self.question.gross or self._beyond_churn(candidate, rows):
                yield candidate, rows

    def _beyond_churn(self, candidate: _Candidate, rows: np.ndarray) -> bool:
        """A provider's rates move together, so the share must hold without the providers that add most to it."""
        providers = np.unique(self.labels.codes(["provider_id"])[rows], return_inverse=True)[1]
        hits, among = (np.bincount(providers, counts[rows]) for counts in (self.net, self.question.among))
        count = np.count_nonzero(among)
        if count < _MANY_PROVIDERS and candidate.roles in _CROSSED and "provider_id" in self.labels.roles:
            return False
        left_out = 2 if count >= _MANY_PROVIDERS else min(1, count - 1)
        others = np.argsort(candidate.limit * among - hits, kind="stable")[left_out:]
        if hits[others].sum() <= candidate.limit * among[others].sum():
            return False
        return hits.sum() > self.usual(self.labels.place(candidate.roles, rows[0])) * among.sum()


def _likelihood_ratio(hits: np.ndarray, among: np.ndarray, all_hits: float, all_among: float) -> np.ndarray:
    """How much better two shares, the segment's and the others', fit the hits than one does."""

    def fit(found: np.ndarray | float, total: np.ndarray | float) -> np.ndarray:
        parts = np.array([found, total - found], float)
        return (parts * np.log(np.where(parts > 0, parts, 1) / np.maximum(total, 1))).sum(axis=0)

    gain = fit(hits, among) + fit(all_hits - hits, all_among - among) - fit(all_hits, all_among)
    return np.where(hits * all_among >= all_hits * among, gain, -gain)
