"""rate_object_space: the provider, payer, network and code combinations that later phases fill with rates."""

from qa.checks.common import check_filters, record_networks, spine_coverage
from qa.checks.scan import Scan
from qa.checks.tally import ENTITIES, Distinct, Tally, entity_rows, ranked, totals
from qa.request import QaRequest
from qa.results import Result, Section, column
from qa.wording import share

_SEGMENTS = ["provider_type", "bill_type"]


def check_spine(scan: Scan, request: QaRequest, result: Result) -> None:
    tally = scan.tally([*_SEGMENTS, "payer_id", "network_id"])
    result.row_count = tally.total()
    many = scan.distinct(["providers", "codes"], "true", tally, _SEGMENTS)
    entities = {name: many[name] if name in many else tally.distinct(name, _SEGMENTS) for name in ENTITIES}
    result.coverage = {"rows": result.row_count, **totals(entities)}
    if tally.has(*_SEGMENTS):
        result.sections.append(_row_distribution(tally, entities))
    result.sections.append(spine_coverage(entities, "in the whole table"))
    record_networks(tally, result)
    check_filters(request, result, tally)


def _row_distribution(tally: Tally, entities: dict[str, Distinct | None]) -> Section:
    counts, total = tally.by_segment(_SEGMENTS), tally.total()
    segments = ranked(counts)
    return Section(
        name="row_distribution",
        title="Row distribution",
        description="Distinct counts are exact within each segment, and don't add up across segments.",
        columns=[
            *(column(role, "key") for role in _SEGMENTS),
            column("rows", "rows"),
            column("share", "share"),
            *(column(name, "distinct") for name in entities),
        ],
        rows=[
            row | {"rows": counts[segment], "share": share(counts[segment], total)}
            for segment, row in zip(segments, entity_rows(segments, _SEGMENTS, entities), strict=True)
        ],
        total={"rows": total},
    )
