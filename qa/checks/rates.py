"""int_combined_raw and int_combined_brit: which rows have a rate, and from which family of columns."""

from qa.checks.filters import check_filters
from qa.checks.scan import Scan
from qa.checks.spine import all_entities, spine_coverage
from qa.checks.tally import Tally, totals
from qa.config import RAW
from qa.flags import Segment
from qa.results import Result, Row, Section, column
from qa.sql import term
from qa.wording import counted, listed, share

RATED = "rated_rows"


def check_rates(scan: Scan, result: Result) -> None:
    families, whole = _families(scan, result)
    figures = {family: f"filled_{index}" for index, family in enumerate(whole)}
    named = [*map(str.lower, scan.config.rated_columns), *(name for names in families.values() for name in names)]
    rates = [name for name in dict.fromkeys(named) if scan.shape.has(name)]

    conditions = {RATED: scan.covered} if scan.covered else {}
    conditions |= {figures[name]: term("any_present", [*map(scan.shape.quoted, families[name])]) for name in whole}
    tally = scan.tally(["provider_type"], conditions, probed=[*map(scan.shape.quoted, rates)])
    result.rules += [
        f"A row is rated when one of {', '.join(scan.config.rated_columns)} is finite.",
        "A row fills a family when one of the family's columns isn't null.",
    ]
    if tally.has("provider_type"):
        result.sections.append(_overview(tally, bool(scan.covered)))
    entities = all_entities(scan, scan.networks.having("covered") if scan.covered else None, [])
    result.coverage = {"rows": tally.total(RATED) if scan.covered else None, **totals(entities)}
    result.sections += [spine_coverage(entities, "with at least one rated row"), _family_fill(tally, families, figures)]
    if tally.has("provider_type") and figures:
        result.sections.append(_fill_by_provider_type(tally, figures))
    if suspect := [name for index, name in enumerate(rates) if tally.total(f"probe_{index}") != 0]:
        _check_finite(scan, suspect, result)
    check_filters(scan, tally, result)


def _families(scan: Scan, result: Result) -> tuple[dict[str, list[str]], list[str]]:
    """The columns of each family, and the families that can be counted."""
    config = scan.config
    families, whole = {}, []
    for family in config.raw_families if scan.stage == RAW else config.families:
        if not (found := {name: scan.matches(name) for name in config.families[family]}):
            continue
        families[family] = list(dict.fromkeys(name for names in found.values() for name in names))
        if family in config.own_families and not all(found.values()):
            for name in (name for name in found if not found[name]):
                scan.lacks(name)
        elif families[family]:
            whole.append(family)
        else:
            result.notes.append(f"Not checked: the family {family}, because no column matches it.")
    return families, whole


def _check_finite(scan: Scan, suspect: list[str], result: Result) -> None:
    conditions = {name: term("non_finite", scan.shape.quoted(name)) for name in suspect}
    tally = scan.tally([], {f"count_{index}": condition for index, condition in enumerate(conditions.values())})
    counts = {name: tally.total(f"count_{index}") for index, name in enumerate(suspect)}
    if not (names := sorted(filter(counts.get, counts), key=lambda name: -counts[name])):
        return
    segments = [
        Segment(
            name=name, finding=counted(counts[name], "NaN or infinite rate"), place={"column": name}, rows=counts[name]
        )
        for name in names
    ]
    columns = listed([f"{name} ({counts[name]:,})" for name in names])
    query = scan.shape.select(" OR ".join(conditions[name] for name in names))
    message = f"{counted(sum(counts.values()), 'NaN or infinite rate')}: {columns}."
    result.flag("non_finite_rate", message, segments, query)


def _overview(tally: Tally, has_rated: bool) -> Section:
    def figures(part: Tally) -> Row:
        rows, rated = part.total(), part.total(RATED) if has_rated else None
        return {"rows": rows, "rated_rows": rated, "rated_share": share(rated, rows)}

    return Section(
        name="overview",
        title="Overview",
        columns=[
            column("provider_type", "key"),
            column("rows", "rows"),
            column("rated_rows", "rows"),
            column("rated_share", "share", "Rated"),
        ],
        rows=[{"provider_type": name, **figures(part)} for name, part in tally.split("provider_type").items()],
        total=figures(tally),
    )


def _family_fill(tally: Tally, families: dict[str, list[str]], figures: dict[str, str]) -> Section:
    filled = {family: tally.total(figures[family]) if family in figures else None for family in families}
    return Section(
        name="rate_family_fill",
        title="Rate family fill",
        columns=[column("family", "key"), column("filled_rows", "rows"), column("share", "share", "Fill")],
        rows=[
            {"family": family, "filled_rows": rows, "share": share(rows, tally.total()), "columns": families[family]}
            for family, rows in filled.items()
        ],
    )


def _fill_by_provider_type(tally: Tally, figures: dict[str, str]) -> Section:
    columns = [column("provider_type", "key")]
    for family in figures:
        columns += [
            column(f"{family}_rows", "rows", f"{family} rows", shown=False),
            column(f"{family}_share", "share", family),
        ]
    rows = []
    for name, part in tally.split("provider_type").items():
        row: Row = {"provider_type": name}
        for family, figure in figures.items():
            row |= {f"{family}_rows": part.total(figure), f"{family}_share": share(part.total(figure), part.total())}
        rows.append(row)
    return Section(name="fill_by_provider_type", title="Fill by provider type", columns=columns, rows=rows)
