"""Ledgers of ten times the usual size: a further day, reads and memory, beside a baseline version if there is one."""

import hashlib
import shutil
from collections.abc import Callable
from functools import cache

from benchmarks.data import DENSE, NATIONAL, Delivery
from benchmarks.data.deliveries import Shape
from benchmarks.data.files import npi
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, say, show
from benchmarks.sections.commands import time_queries
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

_TYPICAL_PHARMACY = npi(1000)  # about 85 claims in a million; the busiest has 25,000


class Growing:
    """A ledger that holds a year, and takes one further day after another, each as a revision."""

    def __init__(self, ledger: Ledger, year: Delivery) -> None:
        self.ledger, self.latest = ledger, year
        self.timings: list[Timing] = []
        self.revision = len(ledger.hippo("revisions", "--json").result["revisions"])
        for _ in range(1, self.revision):
            self.latest = self.next_day()
        if not self.revision:
            self.timings.append(ledger.load(year, *LOAD_ONLY))
            self.revision = 1

    def settle(self) -> "Growing":
        """As after a quiet night: exported, and vacuumed."""
        if not (self.ledger.home / "output" / str(self.revision) / "manifest.json").exists():
            self.timings.append(self.ledger.hippo("export"))
            self.ledger.as_admin("VACUUM ANALYZE")
        return self

    def add_day(self, *options: str) -> Timing:
        self.latest = self.next_day()
        self.timings.append(self.ledger.load(self.latest, *options))
        self.revision += 1
        if options == ("--direct",) and self.revision > 2:  # each is over a gigabyte
            shutil.rmtree(self.ledger.home / "output" / str(self.revision - 1), ignore_errors=True)
        return self.timings[-1]

    def days(self, *options: str) -> list[Timing]:
        return [self.add_day(*options) for _ in range(self.ledger.bench.rounds)]

    def next_day(self) -> Delivery:
        return self.latest.then(10 * self.ledger.bench.claims // 365, days=1)


def year(bench: Bench, shape: Shape) -> Delivery:
    return Delivery(shape, 10 * bench.claims)


@cache
def ours(bench: Bench, shape: Shape) -> Growing:
    large = Growing(bench.new_ledger(), year(bench, shape)).settle()
    for title, timing in zip(("first load", "export"), large.timings, strict=True):
        show(f"{10 * bench.claims:,} {shape.name} claims, {title}", timing)
    say(f"{large.ledger.database_megabytes():,.0f} MB in the database")
    return large


@cache
def baseline(bench: Bench, shape: Shape) -> Growing | None:
    """It stays in the cache, and grows by a few days in each run."""
    if not bench.baseline:
        return None
    name = f"baseline_{hashlib.sha256(bytes(bench.baseline)).hexdigest()[:8]}_{shape.name}_{bench.claims}"
    return Growing(Ledger(bench, name, bench.baseline), year(bench, shape)).settle()


def _in_turns(
    measure: Callable[[Growing], Timing], large: Growing, old: Growing | None
) -> tuple[list[Timing], list[Timing]]:
    """So that a busy moment on the machine hits both versions alike."""
    rounds = [[measure(one) for one in (large, old) if one] for _ in range(large.ledger.bench.rounds)]
    return [each[0] for each in rounds], [timing for each in rounds for timing in each[1:]]


def _days_in_turns(title: str, large: Growing, old: Growing | None, *options: str) -> float:
    ours_now, before = _in_turns(lambda one: one.add_day(*options), large, old)
    seconds = show(title, ours_now)
    if old:
        ratio(f"{title}, times the baseline", seconds / show("  the baseline", before), at_most=1)
    return seconds


def _further_day(bench: Bench, shape: Shape) -> None:
    large, old, title = ours(bench, shape).settle(), baseline(bench, shape), f"A further {shape.name} day"
    if old and old.ledger.first_csvs() != large.ledger.first_csvs():
        raise Failed("The two versions export different CSVs.")
    _days_in_turns(f"{title} with its export", large, old, "--direct")
    on_large = _days_in_turns(f"{title} without it", large, old, *LOAD_ONLY)
    with bench.ledger() as ledger:
        small = Growing(ledger, Delivery(shape, bench.claims // 50))
        on_small = show(f"  on {bench.claims // 50:,} claims", small.days(*LOAD_ONLY))
    ratio(f"{title} without it, times that on a small ledger", on_large / on_small, at_most=1.5)
    check_memory(f"Runs and exports of the large {shape.name} ledger", large.timings)


def day(bench: Bench) -> None:
    """A further day on the large national ledger, and the memory of its loads."""
    _further_day(bench, NATIONAL)


def dense_day(bench: Bench) -> None:
    """The same on the large dense ledger."""
    _further_day(bench, DENSE)


def _one_pharmacy(view: str) -> Callable[[Growing], Timing]:
    def read(large: Growing) -> Timing:
        timing = large.ledger.query(f"SELECT * FROM analytics.{view} WHERE npi = '{_TYPICAL_PHARMACY}'")
        if timing.output == "[]":
            raise Failed(f"{view} has no row for the pharmacy.")
        return timing

    return read


_READS: dict[str, Callable[[Growing], Timing]] = {
    "report": lambda large: large.ledger.hippo("report"),
    "qa claims": lambda large: large.ledger.hippo("qa", "claims", "--direct"),
    "diff": lambda large: large.ledger.hippo("diff", large.revision - 1, large.revision),
    "One pharmacy in ndc_pricing": _one_pharmacy("ndc_pricing"),
    "One pharmacy in pharmacy_daily": _one_pharmacy("pharmacy_daily"),
}


def reads(bench: Bench) -> None:
    """The report, QA, a diff and one pharmacy, on the large national ledger."""
    large, old, timings = ours(bench, NATIONAL), baseline(bench, NATIONAL), []
    for one in filter(None, (large, old)):
        if one.revision == 1:  # the report and the diff need two
            one.add_day("--direct")
        one.settle()
    for title, read in _READS.items():
        ours_now, before = _in_turns(read, large, old)
        timings += ours_now
        seconds, goal = show(title, ours_now), 3 if title in ("report", "qa claims") else 1
        if old:
            ratio(f"{title}, times as fast as the baseline", show("  the baseline", before) / seconds, at_least=goal)
    check_memory("Reads of the large national ledger", timings)


def dense_reads(bench: Bench) -> None:
    """A month and the whole year of both views, on the large dense ledger. Each is timed once."""
    large, old = ours(bench, DENSE).settle(), baseline(bench, DENSE)
    for view, day in (("pharmacy_daily", "claim_date"), ("ndc_pricing", "month")):
        for period, end in (("A month", "2025-02-01"), ("A year", "2026-01-01")):
            query = f"SELECT * FROM analytics.{view} WHERE {day} >= '2025-01-01' AND {day} < '{end}'"
            seconds = show(title := f"{period} of {view}", large.ledger.query(query))
            if old:
                ratio(f"{title}, times the baseline", seconds / show("  the baseline", old.ledger.query(query)))


def large_queries(bench: Bench) -> None:
    """Rates and every shipped query on the large national ledger."""
    large = ours(bench, NATIONAL)
    time_queries(large.ledger)
    large.revision += 1
