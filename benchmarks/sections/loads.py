"""First loads, beside the peers and beside each other."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.data import DENSE, NATIONAL, Delivery
from benchmarks.data.deliveries import Form, Shape
from benchmarks.measure import Failed, Timing
from benchmarks.peers.dlt_load import FASTEST, PATHS
from benchmarks.results import check_memory, ratio, say, show
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

Contender = Callable[[Ledger], Timing]


def race(bench: Bench, contenders: dict[str, Contender]) -> list[list[Timing]]:
    """In turns, each on an empty database, so that a busy moment on the machine hits all alike."""
    timings: dict[str, list[Timing]] = {title: [] for title in contenders}
    for _ in range(bench.rounds):
        for title, contender in contenders.items():
            with bench.ledger() as ledger:
                timings[title].append(contender(ledger))
    return list(timings.values())


def median_seconds(bench: Bench, contenders: dict[str, Contender]) -> list[float]:
    return [show(*pair) for pair in zip(contenders, race(bench, contenders), strict=True)]


def loading(delivery: Delivery) -> Contender:
    return lambda ledger: ledger.load(delivery, *LOAD_ONLY)


def _against_peers(bench: Bench, shape: Shape, **goals: float) -> None:
    delivery, csvs = Delivery(shape, bench.claims), []

    def keeping_csvs(contender: Contender) -> Contender:
        def run(ledger: Ledger) -> Timing:
            timing = contender(ledger)
            csvs.append(ledger.first_csvs())
            return timing

        return run

    load, dlt, exported, with_dbt, script = median_seconds(
        bench,
        {
            "Hippo, files to published": loading(delivery),
            f"dlt: {FASTEST}": lambda ledger: ledger.dlt(delivery, FASTEST),
            "Hippo, with the export": keeping_csvs(lambda ledger: ledger.load(delivery, "--direct")),
            "dlt, dbt and both CSVs": keeping_csvs(lambda ledger: ledger.dlt_with_dbt(delivery)),
            "The DuckDB script": keeping_csvs(lambda ledger: ledger.duckdb_script(delivery)),
        },
    )
    if any(hashes != csvs[0] for hashes in csvs):
        raise Failed("Hippo's CSVs differ from a peer's.")
    ratio(f"{shape.name}: times as fast as dlt's load", dlt / load, at_least=goals.get("dlt"))
    ratio(
        f"{shape.name}, with the export: times as fast as dlt with dbt", with_dbt / exported, at_least=goals.get("dbt")
    )
    ratio(f"{shape.name}, with the export: times the DuckDB script", exported / script)


def peers(bench: Bench) -> None:
    """National claims beside dlt, dlt with dbt, and the DuckDB script."""
    _against_peers(bench, NATIONAL, dlt=1, dbt=2)


def dense_peers(bench: Bench) -> None:
    """The same for dense claims."""
    _against_peers(bench, DENSE)


def dlt_paths(bench: Bench) -> None:
    """dlt's documented paths beside each other."""

    def by(path: str) -> Contender:
        return lambda ledger: ledger.dlt(Delivery(NATIONAL, bench.claims), path)

    used, *others = median_seconds(bench, {f"dlt: {path}": by(path) for path in PATHS})
    ratio("dlt's next best path, times the one that is the peer", min(others) / used, at_least=1)


def against_usual(bench: Bench, title: str, form: Form, at_most: float) -> list[list[Timing]]:
    usual = Delivery(NATIONAL, bench.claims)
    timings = race(bench, {title: loading(replace(usual, form=form)), "The usual": loading(usual)})
    ratio(f"{title}, times the usual", show(title, timings[0]) / show("The usual", timings[1]), at_most=at_most)
    return timings


def spellings(bench: Bench) -> None:
    """Hyphenated NDCs, and float noise in every record."""
    against_usual(bench, "Hyphenated NDCs", "hyphenated", 1.2)
    against_usual(bench, "Float noise in every record", "noisy", 1.2)


def feed(bench: Bench) -> None:
    """The same claims as a pipe-delimited feed with matched reversals."""
    timings = against_usual(bench, "A delimited feed with matched reversals", "feed", 1.3)
    ours, usual = (max(one.peak_megabytes for one in rounds) for rounds in timings)
    ratio("The feed's peak memory, times the usual", ours / usual, at_most=1.1)


def second(bench: Bench) -> None:
    """As many claims again, on top of the first."""
    first, firsts, seconds = Delivery(NATIONAL, bench.claims), [], []
    for _ in range(bench.rounds):
        with bench.ledger() as ledger:
            firsts.append(ledger.load(first, *LOAD_ONLY))
            seconds.append(ledger.load(first.then(bench.claims, 365), *LOAD_ONLY))
    ratio("A second load, times the first", 1 / show("The first", firsts) * show("The second", seconds), at_most=1.4)


def one_array(bench: Bench) -> Delivery:
    return replace(Delivery(NATIONAL, bench.claims * 5 // 2), form="array")


def array(bench: Bench) -> None:
    """One JSON array of 500 MB."""
    size = (bench.files(one_array(bench))[0] / "claims" / "all.json").stat().st_size
    with bench.ledger() as ledger:
        timing = ledger.load(one_array(bench), *LOAD_ONLY)
        show(title := f"One array of {size / 10**6:.0f} MB", timing)
        say(f"{ledger.database_megabytes():,.0f} MB in the database")
    check_memory(title, [timing])
