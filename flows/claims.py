"""One flow for each step of a claims run, and `claims_pipeline`, which composes them."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from prefect import Flow, flow, get_run_logger
from prefect.runtime import flow_run

from flows.artifacts import attach_summary
from flows.caller import Caller, call_flow, current_caller, without_heartbeats
from flows.dask import stage_on_dask
from flows.events import announce_publication
from flows.parameters import DESCRIPTIONS, described
from flows.settings import FlowSettings
from flows.steps import run_step, step_task
from hippo import pipeline
from hippo.errors import HippoError
from hippo.ledger.summary import RunSummary
from hippo.request import KINDS, Kind, RunRequest
from hippo.settings import Settings

T = TypeVar("T")


@flow(flow_run_name="freeze_manifest")
def freeze_manifest(run_key: str, request: RunRequest) -> int:
    """List the run's files and retain their bytes."""
    files = run_step(pipeline.freeze_manifest, run_key, request)
    get_run_logger().info("Froze a manifest of %d files for run %s.", files, run_key)
    return files


@flow(flow_run_name="stage_{kind}")
def stage_source(run_key: str, kind: Kind) -> int:
    """Parse the new files of one kind into evidence, on this machine's cores or on a Dask cluster."""
    if scheduler := FlowSettings.load().dask_scheduler:
        records = stage_on_dask(scheduler, run_key, kind)
    else:
        records = run_step(pipeline.stage_source, run_key, kind)
    get_run_logger().info("Staged %d new records of %s.", records, kind)
    return records


@flow(flow_run_name="reconcile_validate_publish")
def reconcile_validate_publish(run_key: str) -> int:
    """Admit the staged evidence and publish a revision, in one transaction."""
    revision = run_step(pipeline.reconcile_validate_publish, run_key)
    get_run_logger().info("The ledger is at revision %d.", revision)
    return revision


@flow(flow_run_name="export_metrics")
def export_metrics(run_key: str) -> str | None:
    """Write the revision's files."""
    path = run_step(pipeline.export_metrics, run_key)
    get_run_logger().info("Exported to %s.", path or "nowhere, as asked")
    return path


@flow(flow_run_name="finalize_run")
def finalize_run(run_key: str) -> RunSummary:
    """Fail if the run's persisted outcome is incomplete. Otherwise report it."""
    # No retries: the error raised here is an earlier step's, which has had its own.
    summary = step_task(finalize).with_options(retries=0)(run_key)
    if not flow_run.parent_flow_run_id:  # a parent shows it on its own page
        attach_summary(summary)
    return summary


def finalize(settings: Settings, run_key: str) -> RunSummary:
    # Announced after the export, which listeners read, but even if that failed: the revision stands.
    with suppress(HippoError):  # a run that never reached the ledger: the next line explains
        if revision := pipeline.new_revision(settings, run_key):
            announce_publication(revision)
    return pipeline.finalize_run(settings, run_key)


def _run_name() -> str:
    source = next((name for name in ("sample", "archive") if flow_run.parameters.get(name)), "delivery")
    return f"claims-{source}-{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


@flow(flow_run_name=_run_name)
@described(DESCRIPTIONS)
def claims_pipeline(
    pharmacy_dirs: list[str] = [],  # noqa: B006
    claim_dirs: list[str] = [],  # noqa: B006
    revert_dirs: list[str] = [],  # noqa: B006
    sample: bool = False,
    archive: str | None = None,
    export: bool = True,
    parquet: bool = False,
    accept_anomalies: bool = False,
    replace: list[str] = [],  # noqa: B006
    pharmacy_files: Literal["latest", "union"] | None = None,
) -> RunSummary:
    """Publish pharmacy, claim and revert files as a revision of the ledger, and export it."""
    request = RunRequest(**locals())
    if current_caller().settings is None:
        request = request.with_default_directories()
    run_key = str(flow_run.id)
    try:
        _call(freeze_manifest, run_key=run_key, request=request)
        # One kind after another: each already fills every core, or the whole Dask cluster.
        for kind in KINDS:
            _call(stage_source, run_key=run_key, kind=kind)
        _call(reconcile_validate_publish, run_key=run_key)
        _call(export_metrics, run_key=run_key)
    except HippoError:
        with suppress(HippoError):
            _call(finalize_run, run_key=run_key)
        raise
    summary = _call(finalize_run, run_key=run_key)
    attach_summary(summary)
    return summary


def _call(step: Flow[..., T], **parameters: Any) -> T:
    current_caller().on_step(str(step.flow_run_name).format(**parameters))
    with without_heartbeats():
        return step(**parameters)


def run_from_cli(
    settings: Settings,
    request: RunRequest,
    on_start: Callable[[str], None],
    on_step: Callable[[str], None] = Caller.on_step,
) -> RunSummary:
    return call_flow(claims_pipeline, Caller(settings, on_start=on_start, on_step=on_step), **request.model_dump())
