"""int_combined_no_whisp and int_combined: how good each row's chosen rate is, and what it covers."""

from qa.checks.filters import check_filters
from qa.checks.locate import flag_rows
from qa.checks.scan import SCORE, Scan
from qa.checks.tally import Tally, entity_rows, ranked, totals
from qa.results import Result, Section, column
from qa.wording import share

_MEANINGS = {
    0: "no rate",
    1: "outlier",
    2: "transformed or imputed",
    3: "transformed or imputed",
    4: "posted rate",
    5: "payer and hospital agree",
}
_RATED = (1, 2, 3, 4, 5)
_METHOD = "canonical_method_rate_type"
_SEGMENTS = ["provider_type", "billing_code_type"]


def check_scores(scan: Scan, result: Result) -> None:
    tally = scan.tally([SCORE, _METHOD, *_SEGMENTS])
    result.non_outlier_score = lowest = scan.config.thresholds.non_outlier_score
    result.rules.append(f"A row is rated when its score is 1 to 5, and non-outlier when it is {lowest} to 5.")
    if tally.has(SCORE):
        result.sections.append(_distribution(tally))
        result.coverage["rows"] = scan.networks.total("covered")
        if tally.by(SCORE).keys() - _MEANINGS.keys():
            fault = "a score that is null or outside 0 to 5"
            flag_rows(scan, result, "invalid_score", fault, scan.faulty_rows["invalid_score"])
    if tally.has(SCORE, _METHOD):
        result.sections.append(_rate_sources(tally))
    _check_coverage(scan, tally, result)
    check_filters(scan, tally, result)


def check_rates_are_valid(scan: Scan, result: Result) -> None:
    scan.optional("canonical_rate", "invalid_rate")
    result.rules.append("invalid_rate: a score of 2 or more, and a rate that is null, not finite or not above zero.")
    if scan.faulty_rows and scan.networks.total("invalid_rate"):
        flag_rows(scan, result, "invalid_rate", "an invalid rate", scan.faulty_rows["invalid_rate"])


def _distribution(tally: Tally) -> Section:
    by_score, total = tally.by(SCORE), tally.total()
    counts = {(str(score), meaning): by_score[score] for score, meaning in _MEANINGS.items()}
    invalid = total - sum(counts.values())
    counts["invalid", "null or outside 0 to 5"] = invalid
    return Section(
        name="score_distribution",
        title="Score distribution",
        columns=[column("score", "key"), column("meaning", "text"), column("rows", "rows"), column("share", "share")],
        rows=[
            {"score": score, "meaning": meaning, "rows": rows, "share": share(rows, total)}
            for (score, meaning), rows in counts.items()
        ],
        total={"rows": total},
    )


def _rate_sources(tally: Tally) -> Section:
    counts = tally.where(SCORE, _RATED).by(_METHOD)
    total = counts.total()
    return Section(
        name="rate_sources",
        title="Rate source distribution",
        description=f"Rated rows by {_METHOD}.",
        columns=[column("source", "key"), column("rated_rows", "rows"), column("share", "share")],
        rows=[
            {"source": source, "rated_rows": counts[source], "share": share(counts[source], total)}
            for source in ranked(counts)
        ],
        total={"rated_rows": total},
    )


def _check_coverage(scan: Scan, tally: Tally, result: Result) -> None:
    entities = scan.distinct(_SEGMENTS)
    result.coverage |= totals(entities)
    segments = sorted(tally.by_segment(_SEGMENTS), key=repr) if tally.has(*_SEGMENTS) else []
    result.sections.append(
        Section(
            name="provider_code_coverage",
            title="Provider and code coverage",
            description="Distinct providers and codes with a non-outlier rate. The total counts each once.",
            columns=[*(column(role, "key") for role in _SEGMENTS), *(column(name, "distinct") for name in entities)],
            rows=entity_rows(segments, _SEGMENTS, entities),
            total=totals(entities),
        )
    )
