"""rate_object_space: the provider, payer, network and code combinations that later phases fill with rates."""

from qa.checks.common import check_filters, record_networks
from qa.checks.scan import ENTITIES, Distinct, Scan, Tally, ranked
from qa.request import QaRequest
from qa.results import Result, Section, column, share

_SEGMENTS = ["provider_type", "bill_type"]


def check_spine(scan: Scan, request: QaRequest, result: Result) -> None:
    tally = scan.tally([*_SEGMENTS, "payer_id", "network_id"])
    result.row_count = tally.total()
    entities = {name: scan.distinct(name, _SEGMENTS, tally) for name in ENTITIES}
    totals = {name: distinct.total if distinct else None for name, distinct in entities.items()}
    result.coverage = {"rows": result.row_count, **totals}
    if tally.has(*_SEGMENTS):
        result.sections.append(_row_distribution(tally, entities))
    result.sections.append(
        Section(
            name="spine_coverage",
            title="Spine coverage",
            description="Distinct entities in the whole table. A code is a billing code with its type.",
            columns=[column("entity", "key"), column("distinct", "distinct")],
            rows=[{"entity": name, "distinct": total} for name, total in totals.items()],
        )
    )
    record_networks(tally, result)
    check_filters(request, result, tally)


def _row_distribution(tally: Tally, entities: dict[str, Distinct | None]) -> Section:
    counts, total = tally.by_segment(_SEGMENTS), tally.total()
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
            dict(zip(_SEGMENTS, segment, strict=True))
            | {"rows": counts[segment], "share": share(counts[segment], total)}
            | {name: distinct.by_segment[segment] if distinct else None for name, distinct in entities.items()}
            for segment in ranked(counts)
        ],
        total={"rows": total},
    )
