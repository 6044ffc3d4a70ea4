"""The claims benchmark. `make benchmark ARGS=--help` lists its parts; docs/performance.md has the results."""

import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.claims_bench import HIPPO, Bench, Database, isolated, workbench
from benchmarks.claims_data import YEAR, Expected, write_claims, write_pharmacies
from benchmarks.measure import Timing

MILLION = 1_000_000
PER_FILE = 50_000
LOAD_ONLY = ("--direct", "--no-export")
QUERIES = sorted((Path(__file__).parent.parent / "queries").glob("*.sql"))


def dataset(bench: Bench, name: str, claims: int, per_file: int = PER_FILE) -> tuple[Path, Expected]:
    folder, expected = bench.folder / name, Expected()
    write_pharmacies(folder)
    write_claims(folder, "history", claims, per_file, expected)
    return folder, expected


@cache
def usual_million(bench: Bench) -> tuple[Path, Expected, float]:
    """The 1M files, and the median seconds of their first load, to which the other parts compare."""
    folder, expected = dataset(bench, "1M", MILLION)
    seconds = []
    for _ in range(3):
        with bench.database() as database:
            seconds.append(database.load(folder, expected, *LOAD_ONLY).seconds)
    say(f"1M claims, no export: {', '.join(f'{value:.1f}' for value in seconds)} s")
    return folder, expected, median(seconds)


def sizes(bench: Bench) -> None:
    """Time by step, memory and bytes stored; and the peer and the floor."""
    with bench.database() as database:
        describe("The sample", database, database.hippo("run", "--sample", "--direct", "--json"))
    with bench.database() as database:
        describe("100k claims", database, database.load(*dataset(bench, "100k", 100_000), "--direct"))
    folder, expected, load = usual_million(bench)
    with bench.database() as database:
        describe("1M claims", database, exported := database.load(folder, expected, "--direct"))
    for title, tuning in {"dlt": {}, "dlt without compression": {"DATA_WRITER__DISABLE_COMPRESSION": "true"}}.items():
        with bench.database() as database:
            peer = database.peer(folder, MILLION, **tuning)
        say(f"{title}: {peer.seconds:.1f} s, {peer.peak_megabytes:.0f} MB")
        say(f"  {peer.seconds / load:.1f} times our load, and {peer.seconds / exported.seconds:.1f} times with export")
    with bench.database() as database:
        floor = database.floor(folder)
    say(f"Bare COPY: {floor:.1f} s. Our load takes {load / floor:.1f} times that")


def deliveries(bench: Bench) -> None:
    """10,000 more claims on a small and on a large ledger."""
    with bench.database() as database:
        folder, expected = dataset(bench, "2M", MILLION)
        first = database.load(folder, expected, *LOAD_ONLY).seconds
        write_claims(folder, "second", MILLION, PER_FILE, expected)
        say(f"A second 1M claims: {database.load(folder, expected, *LOAD_ONLY).seconds / first:.2f} times the first")
        compare_deliveries(bench, database, folder, expected)


def resent(bench: Bench) -> None:
    """The same claims again, in other files."""
    folder, expected, load = usual_million(bench)
    again = bench.folder / "resent"
    shutil.copytree(folder, again)
    for path in again.rglob("*.json"):
        path.write_bytes(path.read_bytes() + b"\n")
    with bench.database() as database:
        database.load(folder, expected, *LOAD_ONLY)
        seconds = database.load(again, expected, *LOAD_ONLY).seconds
    say(f"1M claims sent again: {seconds:.1f} s, {seconds / load:.2f} times their first load")


def shapes(bench: Bench) -> None:
    """One very large file, and very many small ones."""
    *_, load = usual_million(bench)
    folder, expected = dataset(bench, "one-file", 3_200_000, per_file=3_200_000)
    size = sum(path.stat().st_size for path in (folder / "claims").iterdir())
    with bench.database() as database:
        timing = database.load(folder, expected, *LOAD_ONLY)
    say(f"One array of {size / 10**6:.0f} MB: {timing.seconds:.1f} s, {timing.peak_megabytes:.0f} MB in a process")
    with bench.database() as database:
        seconds = database.load(*dataset(bench, "small-files", MILLION, per_file=100), *LOAD_ONLY).seconds
    say(f"1M claims in 10,000 files: {seconds:.1f} s, {load / seconds:.2f} of the usual rate")


def overhead(bench: Bench) -> None:
    """What Prefect adds to a run, and how fast the command starts."""
    say(f"hippo --help: {median(isolated([HIPPO, '--help'], {}).seconds for _ in range(5)):.2f} s")
    with bench.database() as database:
        folder, expected = dataset(bench, "flow", 20_000)
        try:
            database.load(folder, expected)  # starts the server
            direct = delivery(database, folder, expected, ("--direct",), "direct")
            say(f"  the flow adds {delivery(database, folder, expected, (), 'flow') - direct:.1f} s")
        finally:
            database.hippo("down")


def ten_million(bench: Bench) -> None:
    """A first load, deliveries, an export and every example query. Needs 12 GB of disk."""
    *_, load = usual_million(bench)
    folder, expected = dataset(bench, "10M", 10 * MILLION)
    with bench.database() as database:
        describe("10M claims, no export", database, timing := database.load(folder, expected, *LOAD_ONLY))
        say(f"  {timing.seconds / load:.1f} times as long as 1M")
        compare_deliveries(bench, database, folder, expected)
        say(f"Export: {database.hippo('export').seconds:.1f} s; metrics: {database.hippo('metrics').seconds:.1f} s")
        period = ("-v", "ON_ERROR_STOP=1", "-v", f"start_date={YEAR[0]}", "-v", "end_date=2026-01-01")
        for query in QUERIES:
            say(f"  {query.name}, whole year: {database.hippo('db', 'psql', '--', *period, '-f', query).seconds:.1f} s")


def compare_deliveries(bench: Bench, database: Database, folder: Path, expected: Expected) -> None:
    small, large = small_ledger_deliveries(bench), both_deliveries(database, folder, expected)
    say(
        "  "
        + " and ".join(f"{ours / base:.2f}" for ours, base in zip(large, small, strict=True))
        + " times as long as on 20,000"
    )


@cache
def small_ledger_deliveries(bench: Bench) -> tuple[float, float]:
    folder, expected = dataset(bench, "20k", 20_000)
    with bench.database() as database:
        database.load(folder, expected, *LOAD_ONLY)
        return both_deliveries(database, folder, expected)


def both_deliveries(database: Database, folder: Path, expected: Expected) -> tuple[float, float]:
    """Spread over the whole year, without export. Then the next day's claims, with it."""
    spread = delivery(database, folder, expected, LOAD_ONLY, "spread")
    database.hippo("export")
    return spread, delivery(database, folder, expected, ("--direct",), "next-day", ["2026-01-01"])


def delivery(
    database: Database, folder: Path, expected: Expected, options: tuple[str, ...], name: str, days: list[str] = YEAR
) -> float:
    """The median of three deliveries of 10,000 claims, each added to the folder that holds all the earlier files."""
    history, seconds = expected.claims, []
    for number in range(3):
        write_claims(folder, f"{name}-{number}", 10_000, PER_FILE, expected, days)
        seconds.append(database.load(folder, expected, *options).seconds)
    say(f"10,000 claims on {history:,} ({name}): {', '.join(f'{value:.2f}' for value in seconds)} s")
    return median(seconds)


def describe(title: str, database: Database, timing: Timing) -> None:
    stored, retained = database.stored_megabytes()
    say(f"{title}: {timing.seconds:.1f} s, {timing.peak_megabytes:.0f} MB in a process")
    say("  " + ", ".join(f"{step} {seconds:.1f}" for step, seconds in timing.result["seconds"].items()))
    say(f"  {stored:,.0f} MB in the database, {retained:,.0f} MB retained")


def say(line: str) -> None:
    print(line, flush=True)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (sizes, deliveries, resent, shapes, overhead, ten_million)
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of: all, {', '.join(PARTS)}. By default sizes.")] = None,
) -> None:
    chosen = list(PARTS) if parts == ["all"] else parts or ["sizes"]
    if unknown := set(chosen) - set(PARTS):
        raise typer.BadParameter(f"There is no part {min(unknown)}.")
    with workbench() as bench:
        for name in chosen:
            PARTS[name](bench)


if __name__ == "__main__":
    typer.run(main)
