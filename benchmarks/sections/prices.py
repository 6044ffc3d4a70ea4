"""NADAC: loading its files beside as many claims, and reading margins beside peer prices."""

import json

from benchmarks.data import NATIONAL, Delivery
from benchmarks.data.nadac import WEEKS, weekly_files
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, show
from benchmarks.sections import large
from benchmarks.sections.loads import loading, race
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

_A_MONTH = "SELECT sum(claim_count), count(whole) FROM analytics.{} AS whole WHERE month = '2025-06-01'"


def _drugs(bench: Bench) -> int:
    return 3 * bench.claims // 2 // WEEKS


def _load_year(ledger: Ledger) -> Timing:
    drugs = _drugs(ledger.bench)
    timing = ledger.hippo("run", "--json", "--nadac-dir", weekly_files(drugs, ledger.bench.folder / "data"), *LOAD_ONLY)
    days = "SELECT sum(last_day - effective_date + 1) FROM ledger.nadac_rates WHERE NOT generic"
    if ledger.as_admin(days) != [(7 * WEEKS * drugs,)]:
        raise Failed("The rates don't cover each drug on each day once.")
    return timing


def nadac(bench: Bench) -> None:
    """A year of weekly NADAC files, beside as many claims."""
    rows = WEEKS * _drugs(bench)
    prices, claims = race(bench, {"NADAC": _load_year, "claims": loading(Delivery(NATIONAL, rows))})
    seconds = show(f"{rows:,} NADAC rows", prices) / show("  as many claims", claims)
    ratio("A year of NADAC, times as many claims", seconds, at_most=1)
    check_memory("A year of NADAC", prices)


def margins(bench: Bench) -> None:
    """A month of nadac_margins beside ndc_pricing. It adds NADAC to the large national ledger, so name it last."""
    grown = large.ours(bench, NATIONAL).settle()
    _load_year(grown.ledger)
    grown.revision += 1
    views = ("nadac_margins", "ndc_pricing")
    rounds = [[grown.ledger.query(_A_MONTH.format(view)) for view in views] for _ in range(bench.rounds)]
    if len({json.loads(timing.output)[0][0] for timing in rounds[0]}) != 1:
        raise Failed("The two views count different claims.")
    ours, peers = (show(f"A month of {view}", [pair[place] for pair in rounds]) for place, view in enumerate(views))
    ratio("A month of nadac_margins, times that of ndc_pricing", ours / peers, at_most=1)
