"""The claims benchmark. `make benchmark ARGS=--help` lists its sections; docs/performance.md has the results."""

import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, get_args

import typer

from benchmarks.data import DENSE, NATIONAL, Delivery
from benchmarks.data.deliveries import Form
from benchmarks.measure import Failed
from benchmarks.results import goals, say
from benchmarks.sections import books, commands, extremes, lake, large, layouts, loads, netting, prices
from benchmarks.server import running_server
from benchmarks.workbench import Bench
from hippo.settings import make_passable_folder

Section = Callable[[Bench], None]


def prepare(bench: Bench) -> None:
    """Fill the cache with the files and the baseline's large ledgers. Other sections do so when they need to."""
    usual = Delivery(NATIONAL, bench.claims)
    forms = [Delivery(NATIONAL, bench.claims, form) for form in get_args(Form) if form != "array"]
    for delivery in (*forms, usual.then(bench.claims, 365), Delivery(DENSE, bench.claims), loads.one_array(bench)):
        bench.files(delivery)
    for shape in (NATIONAL, DENSE):
        bench.files(large.year(bench, shape))
        large.baseline(bench, shape)


GROUPS: dict[str, list[Section]] = {
    "loads": [loads.peers, loads.spellings, loads.second, loads.feed, loads.array, layouts.layouts],
    "netting": [netting.against_baseline, netting.versions, netting.month_to_date],
    "large": [large.reads, large.day, books.books, large.dense_day, large.dense_reads],
    "lake": [lake.year_query, lake.lake_day, lake.dense_year_query, lake.huge],
    "extremes": [extremes.reverts, extremes.variants, extremes.conflicts, extremes.old_files, extremes.months],
    "everyday": [commands.commands, commands.queries, commands.prefect],
    "more": [loads.dense_peers, loads.dlt_paths, large.large_queries, commands.upgrade],
    "prices": [prices.nadac, prices.margins],
}
MEASURED = [section for group in GROUPS.values() for section in group]
CHOICES: dict[str, list[Section]] = (
    {section.__name__: [section] for section in (prepare, *MEASURED)} | GROUPS | {"all": MEASURED}
)
_LISTING = "\n\n".join(
    f"{name}: {', '.join(one.__name__ for one in group)}" if name in GROUPS else f"{name}: {group[0].__doc__}"
    for name, group in CHOICES.items()
    if name != "all"
)
_HIPPO = Path(sys.executable).with_name("hippo")
app = typer.Typer(add_completion=False)


@app.command(epilog=_LISTING)
def main(
    sections: Annotated[list[str] | None, typer.Argument(help="Those below, or all. By default peers.")] = None,
    baseline: Annotated[Path | None, typer.Option(exists=True, help="Another version's `hippo`, to compare.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Keep the files and the baseline's ledgers here.")] = None,
    claims: Annotated[int, typer.Option(min=20_000, help="The usual size. All other sizes follow it.")] = 1_000_000,
    rounds: Annotated[int, typer.Option(min=1, help="How many times loads are timed, for their median.")] = 3,
    hippo: Annotated[Path, typer.Option(exists=True, help="The `hippo` to measure.")] = _HIPPO,
) -> None:
    """Time whole commands, check their results, and print ratios. A wrong result exits 1; a missed goal does not."""
    if unknown := set(sections or ()) - set(CHOICES):
        raise typer.BadParameter(f"There is no section {min(unknown)}.")
    chosen = dict.fromkeys(section for name in sections or ["peers"] for section in CHOICES[name])
    with ExitStack() as stack:
        folder = cache or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hippo-benchmark-")))
        make_passable_folder(folder := folder.resolve())
        if not cache:
            folder.chmod(0o711)  # root's server runs as another user
        server = stack.enter_context(running_server(folder / "server"))
        bench = Bench(server, folder, hippo.absolute(), baseline and baseline.absolute(), claims, rounds)
        bench.remove_scratch()
        stack.callback(bench.remove_scratch)
        failed = [section.__name__ for section in chosen if not _completes(section, bench)]
    say("\n".join(["", f"Ratios, for {claims:,} claims", *goals]))
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


def _completes(section: Section, bench: Bench) -> bool:
    say(f"\n{section.__name__}: {section.__doc__}")
    start = time.monotonic()
    try:
        section(bench)
    except Exception as failure:  # the other sections, and minutes of results, are worth keeping
        say(f"FAILED: {failure if isinstance(failure, Failed) else traceback.format_exc()}")
        return False
    say(f"({time.monotonic() - start:.0f} s)")
    return True


if __name__ == "__main__":
    app()
