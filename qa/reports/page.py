"""One HTML page for a build: its verdicts, and coverage and fill across checkpoints and against the baseline."""

from collections.abc import Mapping
from functools import partial

from markupsafe import Markup

from hippo.pages import bar_chart, line_chart, render_page
from hippo.pages.formats import percent
from qa.config import CHECKPOINTS, STAGES
from qa.reports.cells import grid
from qa.results import Build, Result
from qa.verdict import Verdict

Results = Mapping[str, Result]


def render_overview(build: Build, verdict: Verdict, results: Results, baselines: Results) -> str:
    sides = {"This build": results} | ({"Baseline": baselines} if baselines else {})
    shown = {*results, *verdict.missing}
    return render_page(
        "qa",
        "overview.html",
        build=build,
        verdict=verdict,
        checkpoints=[name for name in dict.fromkeys([*CHECKPOINTS, *results, *verdict.missing]) if name in shown],
        descriptions=STAGES | {name: result.description for name, result in results.items() if result.description},
        results=results,
        baselines=baselines,
        coverage_chart=_coverage_chart(sides),
        fill_charts={name: chart for name in results if (chart := _fill_chart(name, sides))},
        grid=grid,
    )


def render_report(name: str, markdown: str) -> str:
    """A Markdown report for a browser. HTML in it stays text."""
    from markdown_it import MarkdownIt  # only a server needs it

    body = MarkdownIt("js-default").render(markdown)
    return render_page("qa", "report.html", name=name.removesuffix("_report.md"), body=Markup(body))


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
