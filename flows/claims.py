"""One flow for each step of a claims run, and `claims_pipeline`, which composes them."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import Any

from prefect import Flow, flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from flows.artifacts import attach_summary
from flows.caller import current_caller, without_heartbeats
from flows.crashes import on_crashed
from flows.dask import stage_on_dask
from flows.events import announce_publication
from flows.parameters import with_parameters
from flows.reporting import keeps_its_name, reported
from flows.settings import FlowSettings
from flows.steps import step_task
from flows.triggered import frozen_run_errors, run_triggered
from hippo import pipeline
from hippo.errors import HippoError
from hippo.figures import text_lines
from hippo.ledger.summary import RunSummary
from hippo.ledger_name import ledger_name
from hippo.notify import CLAIMS_RUN
from hippo.once import Mark
from hippo.request import OPTIONS, RunRequest
from hippo.settings import Settings
from hippo.steps import FIRST, LAST, STEPS, Step


def _runner(step: Step) -> Callable[..., Any]:
    return step.run if current_caller().settings else partial(run_triggered, step)


def _step_flow(step: Step) -> Flow[..., Any]:
    @flow(name=step.function.__name__.replace("_", "-"), flow_run_name=step.name, description=step.description)
    def run(run_key: str, request: RunRequest | None = None) -> Any:
        if step == LAST:
            return _finalize(run_key)
        if step.kind and (scheduler := FlowSettings.load().dask_scheduler):
            with frozen_run_errors() if current_caller().settings is None else nullcontext():
                result = stage_on_dask(scheduler, run_key, step.kind)
        else:
            result = step_task(_runner(step), step.name)(run_key, request)
        if result is not None:
            get_run_logger().info("%s Run: %s", step.outcome.format(result), run_key)
        return result

    return run


STEP_FLOWS = SimpleNamespace(**{name: _step_flow(step) for name, step in STEPS.items()})


def _finalize(run_key: str) -> RunSummary:
    # No retries: the error raised here is an earlier step's, which has had its own.
    task = partial(step_task(finalize).with_options(retries=0), run_key)
    # A parent shows the summary on its own page.
    return task() if flow_run.parent_flow_run_id else _showing(attach_summary, task)


def _showing(show: Callable[[RunSummary], None], finish: Callable[[], RunSummary]) -> RunSummary:
    """A quarantine, and a dry run that foretells a failure, fail with a summary."""
    try:
        summary = finish()
    except HippoError as error:
        if error.summary:
            show(error.summary)
        raise
    show(summary)
    return summary


def finalize(settings: Settings, run_key: str) -> RunSummary:
    # Announced after the export, which listeners read, but even if that failed: the revision stands.
    with suppress(HippoError):  # a run that never reached the ledger: the next line explains
        revision = pipeline.new_revision(settings, run_key)
        # Nothing can retry a command's run, so it needs no mark.
        if revision and (current_caller().settings or Mark(settings, "published", run_key).set()):
            announce_publication(ledger_name(settings), revision)
    return _runner(LAST)(settings, run_key)


def _run_name() -> str:
    if (context := FlowRunContext.get()) and (run := context.flow_run) and keeps_its_name(run):
        return run.name
    source = next((name for name in ("sample", "archive") if flow_run.parameters.get(name)), "delivery")
    return f"claims-{source}-{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


@flow(flow_run_name=_run_name, on_crashed=[on_crashed])
@reported(CLAIMS_RUN)
@with_parameters(OPTIONS)
def claims_pipeline(**values: Any) -> RunSummary:
    """Publish pharmacy, claim and revert files as a revision of the ledger, and export it.

    Paths are relative to the input root. With no source named, the run reads pharmacies, claims and reverts.
    """
    request = RunRequest(**values) if current_caller().settings else RunRequest.from_form(values)
    try:
        # One after another, also within a phase: each kind already fills every core, or the whole Dask cluster.
        for step in STEPS.values():
            if step != LAST:
                _call(step, request)
    except HippoError:
        with suppress(HippoError):
            _call(LAST, request)
        raise
    return _showing(_attach_and_log, partial(_call, LAST, request))


def _attach_and_log(summary: RunSummary) -> None:
    attach_summary(summary)
    get_run_logger().info("%s", "\n".join(text_lines(summary.flat())))


def _call(step: Step, request: RunRequest) -> Any:
    current_caller().on_step(step.name)
    with without_heartbeats():
        return getattr(STEP_FLOWS, step.name)(str(flow_run.id), request if step == FIRST else None)
