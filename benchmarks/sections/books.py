"""The daily round on the large national ledger, against what it costs to publish a day without its export."""

import json
from datetime import timedelta
from uuid import UUID

from benchmarks.data import NATIONAL
from benchmarks.measure import Failed, Timing
from benchmarks.results import ratio, show
from benchmarks.sections.large import Growing, ours
from benchmarks.workbench import LOAD_ONLY, Bench


def books(bench: Bench) -> None:
    """A day's dry run, a month's reconciliation, a closed month's adjustments, and a held day's rejects."""
    large = ours(bench, NATIONAL).settle()
    month = f"{large.latest.end_day - timedelta(1):%Y-%m}"
    large.ledger.hippo("close", month, "--reason", "benchmark")
    large.revision += 1
    published = [large.add_day(*LOAD_ONLY)]
    timings = {"adjustments": _listed(large, "adjustments", month), "A day's dry run": []}
    for _ in range(bench.rounds):
        # A dry run stages its day, so the publication that is timed is that of the next.
        timings["A day's dry run"].append(large.ledger.load(large.next_day(), "--dry-run", *LOAD_ONLY))
        large.add_day(*LOAD_ONLY)
        published.append(large.add_day(*LOAD_ONLY))
    _hold_a_day(large)
    timings["rejects"] = _listed(large, "rejects")
    day = show("Publishing a day", published)
    for basis in ("fill", "paid"):
        options = ("--month", month, "--basis", basis, "--json")
        reconciled = [large.ledger.hippo("reconcile", *options) for _ in range(bench.rounds)]
        ratio(f"reconcile by {basis} date, times publishing a day", show("reconcile", reconciled) / day, at_most=1)
    for title, measured in timings.items():
        count = f", {measured[0].result['count']:,} rows" if "count" in measured[0].result else ""
        ratio(f"{title}, times publishing a day", show(title + count, measured) / day, at_most=1.2)


def _listed(large: Growing, *command: str) -> list[Timing]:
    """As JSON and as CSV at once."""
    csv = large.ledger.home / "list.csv"
    timings = [large.ledger.hippo(*command, "--json", "--csv", csv) for _ in range(large.ledger.bench.rounds)]
    result = timings[0].result
    if not 0 < result["count"] == len(result[command[0]]) == len(csv.read_text().splitlines()) - 1:
        raise Failed(f"{command[0]} counts {result['count']:,} rows, and lists none or another number.")
    return timings


def _hold_a_day(large: Growing) -> None:
    """A day's worth of claims, every second one invalid."""
    usual = {"npi": "1234567893", "ndc": "00002323401", "quantity": 1, "timestamp": "2025-12-31T12:00:00"}
    claims = [usual | {"id": str(UUID(int=n)), "price": 1 - n % 2 * 2} for n in range(large.next_day().claims)]
    (path := large.ledger.home / "held.json").write_text(json.dumps(claims))
    large.ledger.hippo("run", "--claim-dir", path, *LOAD_ONLY, exit_codes=(3,))
