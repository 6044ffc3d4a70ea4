"""rate_object_space: the provider, payer, network and code combinations that later phases fill with rates."""

from qa.checks.filters import check_filters
from qa.checks.scan import Scan
from qa.checks.tally import ENTITIES, Distinct, Tally, entity_rows, ranked, totals
from qa.names import PAIR
from qa.results import Result, Section, column
from qa.wording import share

_SEGMENTS = ["provider_type", "bill_type"]


def check_spine(scan: Scan, result: Result) -> None:
    tally = scan.tally([*_SEGMENTS, *PAIR])
    entities = all_entities(scan, tally, _SEGMENTS)
    result.coverage = {"rows": tally.total(), **totals(entities)}
    if tally.has(*_SEGMENTS):
        result.sections.append(_row_distribution(tally, entities))
    result.sections.append(spine_coverage(entities, "in the whole table"))
    check_filters(scan, tally, result)


def all_entities(scan: Scan, covered: Tally | None, roles: list[str]) -> dict[str, Distinct | None]:
    """Payers and networks are few enough to be counted from a tally of the covered rows."""
    many = scan.distinct(roles)
    return {
        name: many[name] if name in many else covered.distinct(name, roles) if covered else None for name in ENTITIES
    }


def spine_coverage(entities: dict[str, Distinct | None], which: str) -> Section:
    return Section(
        name="spine_coverage",
        title="Spine coverage",
        description=f"Distinct entities {which}. A code is a billing code with its type.",
        columns=[column("entity", "key"), column("distinct", "distinct")],
        rows=[{"entity": name, "distinct": total} for name, total in totals(entities).items()],
    )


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
