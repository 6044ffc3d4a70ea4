"""Three synthetic months: a first build, one with only ordinary churn, and one with planted faults as well."""

from collections.abc import Collection
from pathlib import Path

from hippo.settings import Settings
from qa.config import CHECKPOINTS, default_config
from qa.outcome import Outcome
from qa.request import DEMO_SCHEMA, NO_BASELINE
from qa.run import run_direct
from qa.synthetic import FAULTS, Fault, write_table


def run_demo(settings: Settings) -> tuple[list[Outcome], Path]:
    """Each month's outcome, and the folder of their tables."""
    tables = settings.private_folder("qa-demo")
    unconfined = settings.model_copy(update={"input_dir": None})
    months = (("2025_12", NO_BASELINE, ()), ("2026_01", None, ()), ("2026_02", None, FAULTS))
    with default_config():  # a team's own columns and checks are for its own tables
        return [_check_month(unconfined, tables, *month) for month in months], tables


def _check_month(
    settings: Settings, tables: Path, month: str, baseline: str | None, faults: Collection[Fault]
) -> Outcome:
    for checkpoint in CHECKPOINTS:
        write_table(tables, checkpoint, month, faults=faults)
    # Fixed IDs, so that another demo overwrites this one.
    parameters = {"version": "demo", "sub_version": month, "schema_name": DEMO_SCHEMA, "build_id": f"demo-{month}"}
    return run_direct(settings, checkpoint="all", parquet_dir=str(tables), baseline=baseline, **parameters)
