"""Made-up builds, for the demo, the example DAG and the benchmark. Prices and contracts change by the month."""

import re
import tempfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from qa.config import CHECKPOINTS
from qa.sql import render
from qa.tables.parquet import embedded


class Size(NamedTuple):
    rows: int = 100_000
    providers: int = 2_000
    networks: int = 24
    codes: int = 600
    contract_rows: int = 1  # how many rows in a row share their provider and network


class Fault(NamedTuple):
    name: str  # as `synthetic/build.sql` knows it
    checkpoint: str  # the first table that has it
    flags: tuple[str, ...]
    story: str


FAULTS = (
    Fault("cents_for_dollars", "int_combined_raw", ("rate_shift",), "Payer 7's rates were loaded in cents"),
    Fault("hospital_files_lost", "int_combined_raw", ("drift",), "Ohio's hospital rates didn't load"),
    Fault("division_by_zero", "int_combined_raw", ("non_finite_rate",), "some payer rates are NaN"),
    Fault("network_unrated", "int_combined_no_whisp", ("network_without_rates",), "one network got no rates"),
    Fault("scores_unset", "int_combined_no_whisp", ("invalid_score",), "some rows have no score"),
    Fault("network_dropped", "int_combined", ("row_count_changed", "network_missing"), "a join dropped a network"),
    Fault("stray_provider_type", "int_combined", ("outside_filter",), "a pharmacy got past the provider filter"),
)


def write_table(
    folder: Path,
    checkpoint: str,
    sub_version: str,
    size: Size = Size(),  # noqa: B008
    faults: Collection[Fault] = (),
) -> Path:
    stage = CHECKPOINTS.index(checkpoint)
    planted = [fault.name for fault in faults if CHECKPOINTS.index(fault.checkpoint) <= stage]
    path = folder / f"tmp_{checkpoint}_{sub_version}.parquet"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch, embedded(scratch) as db:
        written = Path(scratch, path.name)
        query = render("synthetic/build", stage=stage, month=_month(sub_version), faults=planted, **size._asdict())
        db.sql(query).write_parquet(str(written))
        return written.replace(path)


def _month(sub_version: str) -> int:
    """Months since January 2020, for a sub-version such as 2026_01. Any other name stands for some month."""
    if dated := re.fullmatch(r"(20[2-9]\d)[_-](\d\d?)", sub_version):
        return (int(dated[1]) - 2020) * 12 + max(0, int(dated[2]) - 1)
    return zlib.crc32(sub_version.encode()) % 12
