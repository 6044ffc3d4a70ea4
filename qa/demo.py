"""Two synthetic months: a sound one, then one with planted faults, which is compared with the first."""

from collections.abc import Collection
from pathlib import Path

from hippo.settings import Settings
from qa.config import CHECKPOINTS, default_config
from qa.outcome import Outcome
from qa.request import DEMO_SCHEMA
from qa.run import run_direct
from qa.synthetic import FAULTS, Fault, write_table


def run_demo(settings: Settings) -> tuple[Outcome, Path]:
    """The second month's outcome, and the folder of both months' tables."""
    tables = settings.private_folder("qa-demo")
    unconfined = settings.model_copy(update={"input_dir": None})
    with default_config():  # a team's own columns and checks are for its own tables
        _check_month(unconfined, tables, "2026_01", ())
        return _check_month(unconfined, tables, "2026_02", FAULTS), tables


def _check_month(settings: Settings, tables: Path, month: str, faults: Collection[Fault]) -> Outcome:
    for checkpoint in CHECKPOINTS:
        write_table(tables, checkpoint, month, faults=faults)
    # Fixed IDs, so that another demo overwrites this one.
    parameters = {"version": "demo", "sub_version": month, "schema_name": DEMO_SCHEMA, "build_id": f"demo-{month}"}
    return run_direct(settings, checkpoint="all", parquet_dir=str(tables), **parameters)
