"""One flow for each step of a claims run, and `claims_pipeline`, which composes them."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from prefect import Flow, State, flow, get_run_logger
from prefect.runtime import flow_run
from pydantic import Field

from flows.artifacts import attach_summary
from flows.caller import Caller, call_flow, current_caller
from flows.dask import stage_on_dask
from flows.events import announce_publication
from flows.parameters import DESCRIPTIONS
from flows.settings import FlowSettings
from flows.steps import run_step, step_task
from hippo import pipeline
from hippo.errors import HippoError
from hippo.ledger.summary import RunSummary
from hippo.request import KINDS, Kind, RunRequest
from hippo.settings import Settings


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


def _described(name: str) -> Any:
    return Field(description=DESCRIPTIONS[name])


@flow(flow_run_name=_run_name)
def claims_pipeline(
    pharmacy_dirs: Annotated[list[str], _described("pharmacy_dirs")] = [],  # noqa: B006
    claim_dirs: Annotated[list[str], _described("claim_dirs")] = [],  # noqa: B006
    revert_dirs: Annotated[list[str], _described("revert_dirs")] = [],  # noqa: B006
    sample: Annotated[bool, _described("sample")] = False,
    archive: Annotated[str | None, _described("archive")] = None,
    export: Annotated[bool, _described("export")] = True,
    parquet: Annotated[bool, _described("parquet")] = False,
    accept_anomalies: Annotated[bool, _described("accept_anomalies")] = False,
    replace: Annotated[list[str], _described("replace")] = [],  # noqa: B006
    pharmacy_files: Annotated[Literal["latest", "union"] | None, _described("pharmacy_files")] = None,
) -> RunSummary:
    """Publish pharmacy, claim and revert files as a revision of the ledger, and export it."""
    request = RunRequest(**locals())
    if current_caller().settings is None:
        request = request.with_default_directories()
    run_key = str(flow_run.id)
    try:
        frozen = _call(freeze_manifest, [], run_key=run_key, request=request)
        # One kind after another: each already fills every core, or the whole Dask cluster.
        staged = [_call(stage_source, [frozen], run_key=run_key, kind=kind) for kind in KINDS]
        published = _call(reconcile_validate_publish, staged, run_key=run_key)
        exported = _call(export_metrics, [published], run_key=run_key)
    except HippoError:
        finalize_run(run_key, return_state=True)
        raise
    return _call(finalize_run, [exported], run_key=run_key).result()


def _call(step: Flow, after: list[State], **parameters: Any) -> Any:
    """Run a subflow and return its state, from which Prefect draws the edges of the run's graph."""
    current_caller().on_step(str(step.flow_run_name).format(**parameters))
    state = step(**parameters, wait_for=after, return_state=True)
    state.result()
    return state


def run_from_cli(
    settings: Settings,
    request: RunRequest,
    on_start: Callable[[str], None],
    on_step: Callable[[str], None] = Caller.on_step,
) -> RunSummary:
    return call_flow(claims_pipeline, Caller(settings, on_start=on_start, on_step=on_step), **request.model_dump())
