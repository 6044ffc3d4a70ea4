"""Each QA checkpoint against a plain scan of the columns it reads and against Soda Core, and its peak memory.

A checkpoint is timed whole: with its comparisons to three earlier builds, its sample and its reports.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from uuid import uuid4

import duckdb

from benchmarks.measure import timed
from hippo.settings import Settings
from qa.checks.keys import check_keys
from qa.checks.networks import check_networks_have_rates, record_networks
from qa.checks.scan import Scan
from qa.checks.scores import check_rates_are_valid, check_scores
from qa.checks.shares import check_shares
from qa.config import CHECKPOINTS, load_config
from qa.history import Baselines
from qa.request import NO_BASELINE, QaRequest
from qa.results import Result
from qa.run import run_direct
from qa.suite import run_checks
from qa.synthetic import Size, write_table
from qa.tables import open_table
from tests.support.trino_server import running_trino

SODA = Path(__file__).parents[1] / ".tools" / "soda" / "bin" / "python"
_MONTHS, _REPEATS = ("2026_01", "2026_02", "2026_03", "2026_04"), 3
_IDS = ["roid", "provider_type", "provider_id", "billing_code", "billing_code_type", "bill_type", "state"]
_IDS += ["payer_id", "payer_name", "network_id", "payer_network_name"]
_OF_SCORES = ["canonical_rate_score", "canonical_method_rate_type"]


def scan(file: Path, table: str) -> str:
    """One query for the maximum of each column that the checkpoint reads."""
    config = load_config()
    patterns = [*_IDS, *_OF_SCORES, *config.rate_columns, *(it for family in config.families.values() for it in family)]
    read = [name for name in duckdb.read_parquet(str(file)).columns if any(fnmatchcase(name, it) for it in patterns)]
    return f"SELECT {', '.join(f'max({name})' for name in read)} FROM {table}"


def scan_parquet(query: str, file: Path) -> None:
    with duckdb.connect() as db:
        # Otherwise DuckDB answers max() from the file's footer, and scans nothing.
        db.execute("SET disabled_optimizers = 'statistics_propagation'; SET enable_progress_bar = false")
        db.execute(query, [str(file)]).fetchall()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def with_processor(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of this process's processor time, which a busy machine disturbs less."""
    start = time.process_time()
    return seconds(work), time.process_time() - start


def build(folder: Path, checkpoint: str, size: Size, months: Sequence[str] = _MONTHS) -> Path:
    """The last month's file. Each month is a folder, which Trino can attach and DuckDB can read."""
    for month in months:
        part = folder / f"tmp_{checkpoint}_{month}" / "part.parquet"
        if not part.exists():
            write_table(part.parent, checkpoint, month, size).rename(part)
    return part


def with_history(folder: Path, checkpoint: str, **source: str) -> tuple[Settings, Callable[[], object]]:
    """A new home that has checked three months, and the check of the fourth."""
    settings = Settings(home=Path(tempfile.mkdtemp(dir=folder)))
    check = partial(run_direct, settings, checkpoint=checkpoint, version="v1", strict=True, **source)
    for month in _MONTHS[:-1]:
        check(sub_version=month, baseline=NO_BASELINE if month == _MONTHS[0] else None)
    return settings, lambda: check(sub_version=_MONTHS[-1], build_id=uuid4().hex)


def command(folder: Path, checkpoint: str) -> list[object]:
    options = ["--checkpoint", checkpoint, "--version", "v1", "--sub-version", _MONTHS[-1], "--parquet-dir", folder]
    return [Path(sys.executable).with_name("hippo"), "qa", "run", "--direct", "--strict", *options]


def race(checkpoint: str, plain_scan: Callable[[], object], check: Callable[[], object], embedded: bool) -> None:
    """Interleaved, so that a busy moment on the machine hits both alike. Each keeps its best time."""
    rounds = [(*with_processor(plain_scan), *with_processor(check)) for _ in range(_REPEATS)]
    floor, floor_processor, whole, processor = map(min, zip(*rounds, strict=True))
    in_this_process = f" {processor / floor_processor:.1f} |" if embedded else ""
    print(f"| {checkpoint} | {floor:.2f} | {whole:.2f} | {whole / floor:.1f} |{in_this_process}", flush=True)


def on_duckdb(folder: Path, scratch: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nDuckDB, {size.rows:,} rows\n| Checkpoint | Plain scan, s | Checkpoint, s | Ratio | In processor time |")
    for checkpoint in checkpoints:
        file = build(folder, checkpoint, size)
        plain_scan = partial(scan_parquet, scan(file, "read_parquet(?)"), file)
        race(checkpoint, plain_scan, with_history(scratch, checkpoint, parquet_dir=str(folder))[1], embedded=True)


def on_trino(folder: Path, scratch: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nTrino, {size.rows:,} rows\n| Checkpoint | Plain scan, s | Checkpoint, s | Ratio |")
    with running_trino(scratch / "trino") as trino:
        os.environ["HIPPO_CONN_TRINO_DEFAULT"] = trino.url
        for checkpoint in checkpoints:
            file = build(folder, checkpoint, size)
            for table in (f"tmp_{checkpoint}_{month}" for month in _MONTHS):
                trino.attach("cld_v1", table, folder / table)
            plain_scan = partial(trino.query, scan(file, f"tq_dev.cld_v1.{table}"))
            race(
                checkpoint, plain_scan, with_history(scratch, checkpoint, schema_name="tq_dev.cld_")[1], embedded=False
            )


def shared_checks(settings: Settings, folder: Path) -> None:
    """The checks of int_combined that Soda Core has too: all but those that compare with earlier builds."""
    request = QaRequest.parse(version="v1", sub_version=_MONTHS[-1], parquet_dir=str(folder))
    checks = (check_scores, record_networks, check_shares, check_networks_have_rates, check_rates_are_valid, check_keys)
    with open_table(settings, request, "int_combined") as table:
        subject = Scan(table, load_config(), request, "int_combined", Baselines())
        run_checks(checks, subject, Result(checkpoint="int_combined"))


def beside_soda(folder: Path, scratch: Path, size: Size, checkpoints: list[str]) -> None:
    """On int_combined. Only the commands' times include the start of Python and its imports."""
    file = build(folder, "int_combined", size)
    settings, check = with_history(scratch, "int_combined", parquet_dir=str(folder))
    rounds = []
    for _ in range(_REPEATS):
        soda = timed([SODA, Path(__file__).with_name("qa_soda.py"), file], os.environ)
        hippo = timed(command(folder, "int_combined"), os.environ | {"HIPPO_HOME": str(settings.home)})
        soda_s_checks = json.loads(soda.output.splitlines()[-1])["seconds"]
        rounds.append(
            {
                "The checks that both have, s": (soda_s_checks, seconds(partial(shared_checks, settings, folder))),
                "Hippo's whole checkpoint, s": (soda_s_checks, seconds(check)),
                "The commands, s": (soda.seconds, hippo.seconds),
                "The commands, processor s": (soda.cpu_seconds, hippo.cpu_seconds),
                "The commands, peak MB": (soda.peak_megabytes, hippo.peak_megabytes),
            }
        )
    print(f"\nint_combined, {size.rows:,} rows\n| | Soda Core | Hippo | Ratio |")
    for title in rounds[0]:
        theirs, ours = (min(each[title][side] for each in rounds) for side in (0, 1))
        print(f"| {title} | {theirs:,.2f} | {ours:,.2f} | {ours / theirs:.2f} |", flush=True)


def peak_memory(folder: Path, scratch: Path, size: Size, checkpoints: list[str]) -> None:
    print(f"\nThe whole command, {size.rows:,} rows\n| Checkpoint | Seconds | Peak MB |")
    for checkpoint in checkpoints:
        build(folder, checkpoint, size, _MONTHS[-1:])
        timing = timed(
            [*command(folder, checkpoint), "--baseline", NO_BASELINE],
            os.environ | {"HIPPO_HOME": str(scratch / uuid4().hex)},
        )
        print(f"| {checkpoint} | {timing.seconds:.1f} | {timing.peak_megabytes:,.0f} |", flush=True)


def main() -> None:
    parts = {"memory": peak_memory, "duckdb": on_duckdb, "soda": beside_soda, "trino": on_trino}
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
            parts[name](folder, Path(scratch), size, arguments.checkpoint or list(CHECKPOINTS))


if __name__ == "__main__":
    main()
