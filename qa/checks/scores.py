"""int_combined_no_whisp and int_combined: how good each row's chosen rate is, and what it covers."""

from qa.checks.common import check_filters
from qa.checks.scan import SCORE, Scan
from qa.checks.tally import Tally, entity_rows, ranked, totals
from qa.config import Thresholds
from qa.request import QaRequest
from qa.results import Result, Row, Section, column
from qa.sql import term
from qa.wording import counted, listed, portion, share

_MEANINGS = {
    0: "no rate",
    1: "outlier",
    2: "transformed or imputed",
    3: "transformed or imputed",
    4: "posted rate",
    5: "payer and hospital agree",
}
_RATED, _NON_OUTLIER = (1, 2, 3, 4, 5), (4, 5)
_METHOD = "canonical_method_rate_type"
_SEGMENTS = ["provider_type", "billing_code_type"]


def check_scores(scan: Scan, request: QaRequest, result: Result) -> None:
    # Two tallies, because networks times methods times provider types would be too many segments.
    sources = scan.tally([SCORE, _METHOD, *_SEGMENTS])
    networks = scan.tally([SCORE, "network_id", "network_name", *(["payer_id"] if request.filter_payer_ids else [])])
    result.row_count = sources.total()
    if sources.has(SCORE):
        _check_distribution(sources, scan.config.thresholds, result)
    if networks.has("network_id"):
        _check_networks(networks, result)
    if sources.has(SCORE, _METHOD):
        result.sections.append(_rate_sources(sources))
    _check_coverage(scan, sources, result)
    check_filters(request, result, sources, networks)


def _check_distribution(tally: Tally, thresholds: Thresholds, result: Result) -> None:
    by_score, total = tally.by(SCORE), tally.total()
    counts = {(str(score), meaning): by_score[score] for score, meaning in _MEANINGS.items()}
    invalid = total - sum(counts.values())
    counts["invalid", "null or outside 0 to 5"] = invalid
    result.sections.append(
        Section(
            name="score_distribution",
            title="Score distribution",
            columns=[
                column("score", "key"),
                column("meaning", "text"),
                column("rows", "rows"),
                column("share", "share"),
            ],
            rows=[
                {"score": score, "meaning": meaning, "rows": rows, "share": share(rows, total)}
                for (score, meaning), rows in counts.items()
            ],
            total={"rows": total},
        )
    )

    most, least = f"{thresholds.no_rate_share:%}", f"{thresholds.non_outlier_share:%}"
    result.rules += [
        "A row is rated when its score is 1 to 5, and non-outlier when it is 4 or 5.",
        f"no_rate_share: score 0 in more than {most} of rows. non_outlier_share: non-outlier in less than {least}.",
    ]
    result.coverage["rows"] = non_outlier = sum(by_score[score] for score in _NON_OUTLIER)
    if by_score[0] > thresholds.no_rate_share * total:
        result.flag("no_rate_share", f"No rate in {portion(by_score[0], total)}, above {most}.")
    if non_outlier < thresholds.non_outlier_share * total:
        result.flag("non_outlier_share", f"A non-outlier rate in only {portion(non_outlier, total)}, below {least}.")
    if invalid:
        result.flag("invalid_score", f"A score that is null or outside 0 to 5 in {portion(invalid, total)}.")


def _check_networks(tally: Tally, result: Result) -> None:
    rows: list[Row] = []
    for network, part in tally.split("network_id").items():
        names = ranked(part.by("network_name")) if tally.has("network_name") else []
        good = part.where(SCORE, _NON_OUTLIER).total() if tally.has(SCORE) else None
        rows.append(
            {
                "network_id": network,
                "network_name": next(filter(None, names), None),
                "rows": part.total(),
                "non_outlier_rows": good,
                "share": share(good, part.total()),
            }
        )
    rows.sort(key=lambda row: -(row["non_outlier_rows"] or 0))
    result.sections.append(
        Section(
            name="networks",
            title="Network coverage",
            description="Networks by ID, ranked by non-outlier rated rows.",
            columns=[
                column("network_id", "key", "Network ID"),
                column("network_name", "text"),
                column("rows", "rows"),
                column("non_outlier_rows", "rows", "Non-outlier rows"),
                column("share", "share"),
            ],
            rows=rows,
        )
    )
    if tally.has(SCORE):
        networks = [row for row in rows if row["network_id"] is not None]
        without = [network_label(row) for row in networks if not row["non_outlier_rows"]]
        result.coverage["networks"] = len(networks) - len(without)
        if without:
            message = f"{counted(len(without), 'network')} with no non-outlier rate: {listed(without)}."
            result.flag("network_without_rates", message)


def network_label(row: Row) -> str:
    return f"{row['network_name']} ({row['network_id']})" if row.get("network_name") else row["network_id"]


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
    score = scan.roles([SCORE])
    condition = term("score_among", *score, _NON_OUTLIER) if score else None
    entities = scan.distinct(["providers", "codes"], condition, tally, _SEGMENTS)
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
