"""One HTML page for a build: its verdicts, and coverage and fill across checkpoints and against the baseline."""

from collections.abc import Mapping
from functools import partial

from markupsafe import Markup

from hippo.pages import bar_chart, line_chart, render_page
from hippo.pages.formats import percent
from qa.causes import find_causes
from qa.config import CHECKPOINTS
from qa.history import Acceptance
from qa.reports.cells import grid
from qa.results import Build, Result, worst

Results = Mapping[str, Result]


def render_overview(build: Build, results: Results, baselines: Results, acceptance: Acceptance | None) -> str:
    sides = {"This build": results} | ({"Baseline": baselines} if baselines else {})
    return render_page(
        "qa",
        "overview.html",
        build=build,
        checkpoints=list(dict.fromkeys([*CHECKPOINTS, *results])),
        causes=find_causes(results),
        acceptance=acceptance,
        results=results,
        baselines=baselines,
        status=worst(result.status for result in results.values()),
        coverage_chart=_coverage_chart(sides),
        fill_charts={name: chart for name in results if (chart := _fill_chart(name, sides))},
        grid=grid,
    )


def _coverage_chart(sides: Mapping[str, Results]) -> Markup:
    series = {
        side: [results[name].coverage.get("rows") if name in results else None for name in CHECKPOINTS]
        for side, results in sides.items()
    }
    return line_chart(["spine", "raw", "brit", "no_whisp", "combined"], series)


def _fill_chart(checkpoint: str, sides: Mapping[str, Results]) -> Markup | None:
    fills = {
        side: {row["family"]: row["share"] for row in section.rows}
        for side, results in sides.items()
        if checkpoint in results and (section := results[checkpoint].section("rate_family_fill"))
    }
    if not fills.get("This build"):
        return None
    # The bars stack, so each side gets a line of its own.
    lines = [(family, side) for family in fills["This build"] for side in fills]
    labels = [family if side == "This build" else "in the baseline" for family, side in lines]
    series = {name: [fills[side].get(family) if side == name else None for family, side in lines] for name in fills}
    return bar_chart(labels, series, show=percent, axis=partial(percent, places=0))
