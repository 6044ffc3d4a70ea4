"""int_combined_raw and int_combined_brit: which rows have a rate, and from which family of columns."""

from qa.checks.common import check_filters, record_networks, spine_coverage
from qa.checks.scan import RATED, Scan
from qa.checks.tally import ENTITIES, Tally, totals
from qa.request import QaRequest
from qa.results import Result, Row, Section, column
from qa.sql import term
from qa.wording import counted, listed, share


def check_rates(scan: Scan, request: QaRequest, result: Result) -> None:
    config = scan.config
    wanted = config.raw_families if result.checkpoint == "int_combined_raw" else config.families
    families = {name: config.families[name] for name in wanted if config.families[name]}
    rate_names = dict.fromkeys([*config.rated_columns, *(name for names in families.values() for name in names)])
    rates = {name: found[0] for name in rate_names if (found := scan.columns([name]))}
    whole = {family: found for family, names in families.items() if (found := scan.columns(names))}
    figures = {family: f"filled_{index}" for index, family in enumerate(whole)}
    filled = {figures[family]: term("any_present", columns) for family, columns in whole.items()}

    # Two tallies, because so many figures are summed much faster over few segments.
    tally = scan.tally_rates(["provider_type"], filled, [*rates.values()])
    networks = scan.tally(["payer_id", "network_id"])
    rated = scan.rated()
    result.row_count = tally.total()
    result.rules += [
        f"A row is rated when one of {', '.join(config.rated_columns)} is finite.",
        "A row fills a family when one of the family's columns isn't null.",
    ]
    if tally.has("provider_type"):
        result.sections.append(_overview(tally, bool(rated)))
    covered = scan.distinct(ENTITIES, rated, tally)
    result.coverage = {"rows": tally.total(RATED) if rated else None, **totals(covered)}
    result.sections += [spine_coverage(covered, "with at least one rated row"), _family_fill(tally, families, figures)]
    if tally.has("provider_type") and figures:
        result.sections.append(_fill_by_provider_type(tally, figures))
    record_networks(networks, result)

    non_finite = {name: count for index, name in enumerate(rates) if (count := tally.total(f"non_finite_{index}"))}
    if non_finite:
        columns = listed([f"{name} ({count:,})" for name, count in non_finite.items()])
        result.flag("non_finite_rate", f"{counted(sum(non_finite.values()), 'NaN or infinite rate')}: {columns}.")
    check_filters(request, result, tally, networks)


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
        columns += [column(f"{family}_rows", "rows", family, shown=False), column(f"{family}_share", "share", family)]
    rows = []
    for name, part in tally.split("provider_type").items():
        row: Row = {"provider_type": name}
        for family, figure in figures.items():
            row |= {f"{family}_rows": part.total(figure), f"{family}_share": share(part.total(figure), part.total())}
        rows.append(row)
    return Section(name="fill_by_provider_type", title="Fill by provider type", columns=columns, rows=rows)
