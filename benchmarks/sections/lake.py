"""The lake on large ledgers: a year's query beside the view, a day without the CSVs, and fifty times the usual size."""

from datetime import timedelta
from itertools import pairwise
from statistics import median

from benchmarks.data import DENSE, NATIONAL, Delivery
from benchmarks.data.deliveries import Shape
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, say, show
from benchmarks.sections.large import Growing, ours, year
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

LAKE_ONLY = ("--direct", "--lake-only")
_A_YEAR = "SELECT * FROM analytics.ndc_pricing WHERE month >= '2025-01-01' AND month < '2026-01-01'"
_A_YEARS_ANSWER = """
    SELECT chain, count(*) AS prices, sum(total_price) AS total_price, max(price_ratio) AS highest_ratio
    FROM analytics.ndc_pricing WHERE month >= '2025-01-01' AND month < '2026-01-01' GROUP BY chain ORDER BY chain
"""
_QUERIES = {"every row": _A_YEAR, "summed by chain": _A_YEARS_ANSWER}


def _through_hippo_sql(ledger: Ledger, query: str) -> Timing:
    return ledger.hippo("sql", query, "--csv", ledger.home / "rows.csv", "--json")


def _year_of_prices(bench: Bench, shape: Shape) -> None:
    """Both write the result as CSV. Only `hippo sql` pays for starting a process."""
    ledger = ours(bench, shape).settle().ledger
    for title, query in _QUERIES.items():
        timings = [_through_hippo_sql(ledger, query) for _ in range(bench.rounds)]
        size, view = (ledger.home / "rows.csv").stat().st_size, ledger.query_as_csv(query, ledger.home / "rows.csv")
        if (ledger.home / "rows.csv").stat().st_size != size:
            raise Failed("The lake and the view give CSVs of different sizes.")
        title = f"A year of {shape.name} ndc_pricing, {title}"
        seconds = show(title, timings)
        ratio(f"{title}: times as fast as the view", show("  the view", view) / seconds, at_least=20)
        check_memory(title, timings)


def year_query(bench: Bench) -> None:
    """A year of ndc_pricing on the large national ledger, through `hippo sql` and through the view."""
    _year_of_prices(bench, NATIONAL)


def dense_year_query(bench: Bench) -> None:
    """The same on the large dense ledger."""
    _year_of_prices(bench, DENSE)


def _megabytes(ledger: Ledger) -> float:
    return ledger.megabytes("lake") + ledger.megabytes("retained") + ledger.database_megabytes()


def _days(growing: Growing) -> tuple[list[Timing], float]:
    """With the median megabytes by which a day grows the lake, the retained files and the database."""
    sizes, timings = [_megabytes(growing.ledger)], []
    for _ in range(growing.ledger.bench.rounds):
        timings.append(growing.add_day(*LAKE_ONLY))
        sizes.append(_megabytes(growing.ledger))
    return timings, median(after - before for before, after in pairwise(sizes))


def lake_day(bench: Bench) -> None:
    """A further day with --lake-only, on a year and on only its last two months."""
    whole = year(bench, NATIONAL)
    recent = Delivery(NATIONAL, whole.claims * 61 // 365, first_day=whole.end_day - timedelta(61), days=61)
    large = ours(bench, NATIONAL).settle()
    with bench.ledger() as ledger:
        small = Growing(ledger, recent)
        while small.latest.end_day < large.latest.end_day:
            small.add_day(*LOAD_ONLY)
        small.settle()
        (on_large, large_bytes), (on_small, small_bytes) = _days(large), _days(small)
    seconds = show("A further day with --lake-only", on_large) / show("  on the last two months", on_small)
    say(f"It writes {large_bytes:,.0f} MB, and on the last two months {small_bytes:,.0f}")
    ratio("A day with --lake-only on a year, times that on two months", seconds, at_most=1.3)
    ratio("Its bytes, times those on two months", large_bytes / small_bytes, at_most=1.3)
    check_memory("Days with --lake-only", on_large)


def five_loads(bench: Bench) -> list[Delivery]:
    deliveries = [Delivery(NATIONAL, 10 * bench.claims, days=73)]
    while len(deliveries) < 5:
        deliveries.append(deliveries[-1].then(10 * bench.claims, days=73))
    return deliveries


def huge(bench: Bench) -> None:
    """A year of fifty times the usual size, in five loads. Then its lake, a day, a year's query and disk."""
    timings = []

    def timed(title: str, timing: Timing) -> None:
        timings.append(timing)
        show(title, timing)

    with bench.ledger() as ledger:
        for number, delivery in enumerate(five_loads(bench), 1):
            timed(f"Load {number}, of {delivery.claims:,} claims", ledger.load(delivery, *LOAD_ONLY))
        timed("The lake", ledger.hippo("export", "--lake-only"))
        disk = {name: ledger.megabytes(name) for name in ("retained", "lake")} | {
            "database": ledger.database_megabytes()
        }
        say(", ".join(f"{name} {size:,.0f} MB" for name, size in disk.items()))
        day = delivery.then(50 * bench.claims // 365, days=1)
        timed(f"A further day of {day.claims:,} claims, published", ledger.load(day, *LOAD_ONLY))
        timed("  and its months in the lake", ledger.hippo("export", "--lake-only"))
        for title, query in _QUERIES.items():
            timed(f"A year of ndc_pricing, {title}", _through_hippo_sql(ledger, query))
    check_memory("Fifty times the usual size", timings)
