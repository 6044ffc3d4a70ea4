"""Each QA checkpoint against a plain scan of the columns it reads, on DuckDB and Trino, and its peak memory.

A checkpoint is timed twice: its checks alone, and whole, with finding its build and writing its reports.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import uuid4

import duckdb

from benchmarks.measure import timed
from hippo.settings import Settings
from qa.checks import check_table
from qa.config import CHECKPOINTS, load_config
from qa.history import Baselines
from qa.request import QaRequest
from qa.run import run_direct
from qa.synthetic import Size, write_table
from tests.support.trino_server import running_trino

_MONTH, _REPEATS = "2026_01", 3
_TITLES = "| Checkpoint | Plain scan, seconds | Checks, ratio | Whole, ratio |"
_IDS = ["provider_type", "provider_id", "network_id", "billing_code", "billing_code_type"]


def columns_read(checkpoint: str) -> list[str]:
    config = load_config()
    if checkpoint == "rate_object_space":
        return [*_IDS, "payer_id", "bill_type"]
    if checkpoint in ("int_combined_no_whisp", "int_combined"):
        return [*_IDS, "network_name", "canonical_rate_score", "canonical_method_rate_type"]
    families = config.raw_families if checkpoint == "int_combined_raw" else config.families
    return [*_IDS, "payer_id", *sorted({name for family in families for name in config.families[family]})]


def scan(checkpoint: str, table: str) -> str:
    return f"SELECT {', '.join(f'max({name})' for name in columns_read(checkpoint))} FROM {table}"


def scan_parquet(checkpoint: str, file: Path) -> None:
    with duckdb.connect() as db:
        # Otherwise DuckDB answers max() from the file's footer, and scans nothing.
        db.execute("SET disabled_optimizers = 'statistics_propagation'; SET enable_progress_bar = false")
        db.execute(scan(checkpoint, "read_parquet(?)"), [str(file)]).fetchall()


def race(folder: Path, checkpoint: str, plain_scan: Callable[[], object], **source: str) -> None:
    """Interleaved, so that a busy moment on the machine hits all three alike. Each keeps its best time."""
    parameters, config = {"checkpoint": checkpoint, "version": "v1", **source}, load_config()
    contenders = [
        plain_scan,
        lambda: check_table(Settings(), config, QaRequest.parse(**parameters), checkpoint, Baselines()),
        # A new home each time, so that every run does the same work.
        lambda: run_direct(Settings(home=folder / uuid4().hex), **parameters),
    ]
    rounds = [[seconds(contender) for contender in contenders] for _ in range(_REPEATS)]
    floor, checks, whole = map(min, zip(*rounds, strict=True))
    print(f"| {checkpoint} | {floor:.2f} | {checks / floor:.1f} | {whole / floor:.1f} |", flush=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def build(folder: Path, checkpoint: str, size: Size) -> Path:
    """The table as a folder, which Trino can attach and DuckDB can read."""
    table = folder / f"tmp_{checkpoint}_{_MONTH}"
    return next(table.glob("*.parquet"), None) or write_table(table, checkpoint, _MONTH, size)


def on_duckdb(folder: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nDuckDB, {size.rows:,} rows\n{_TITLES}")
    for checkpoint in checkpoints:
        plain_scan = partial(scan_parquet, checkpoint, build(folder, checkpoint, size))
        race(folder, checkpoint, plain_scan, parquet_dir=str(folder))


def on_trino(folder: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nTrino, {size.rows:,} rows\n{_TITLES}")
    with tempfile.TemporaryDirectory() as server_folder, running_trino(Path(server_folder)) as trino:
        os.environ["HIPPO_CONN_TRINO_DEFAULT"] = trino.url
        for checkpoint in checkpoints:
            table = build(folder, checkpoint, size).parent
            trino.attach("cld_v1", table.name, table)
            plain_scan = partial(trino.query, scan(checkpoint, f"tq_dev.cld_v1.{table.name}"))
            race(folder, checkpoint, plain_scan, schema_name="tq_dev.cld_")


def peak_memory(folder: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nThe whole command, {size.rows:,} rows\n| Checkpoint | Seconds | Peak MB |")
    for checkpoint in checkpoints:
        build(folder, checkpoint, size)
        options = ["--checkpoint", checkpoint, "--version", "v1", "--parquet-dir", str(folder), "--direct"]
        command = [Path(sys.executable).with_name("hippo"), "qa", "run", *options]
        timing = timed(command, os.environ | {"HIPPO_HOME": str(folder / uuid4().hex)})
        print(f"| {checkpoint} | {timing.seconds:.1f} | {timing.peak_megabytes:,.0f} |", flush=True)


def main() -> None:
    parts = {"memory": peak_memory, "duckdb": on_duckdb, "trino": on_trino}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--checkpoint", choices=CHECKPOINTS, action="append")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--shuffled", action="store_true", help="rows in no order, instead of 100 to a contract")
    parser.add_argument("--tables", type=Path, help="keep the generated tables in this folder, and reuse them")
    arguments = parser.parse_args()
    size = Size(arguments.rows, 50_000, 400, 10_000, contract_rows=1 if arguments.shuffled else 100)
    for name in [name for name in os.environ if name.startswith("HIPPO_")]:
        del os.environ[name]  # a benchmark's reports must not join anyone's history
    with tempfile.TemporaryDirectory(prefix="hippo-benchmark-") as scratch:
        folder = (arguments.tables or Path(scratch)).resolve() / f"{size.rows}-{size.contract_rows}"
        for name in arguments.only or parts:
            parts[name](folder, size, arguments.checkpoint or list(CHECKPOINTS))


if __name__ == "__main__":
    main()
