"""One flow for each step of a claims run, and `claims_pipeline`, which composes them."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import Any, get_args

from prefect import Flow, flow, get_run_logger
from prefect.runtime import flow_run

from flows.artifacts import attach_summary
from flows.blocks import flow_settings
from flows.caller import current_caller, without_heartbeats
from flows.dask import stage_on_dask
from flows.events import announce_revisions
from flows.outcome import Status, outcome_of
from flows.parameters import with_parameters
from flows.settings import FlowSettings
from flows.steps import step_task
from flows.stopped import on_cancellation, on_crashed
from flows.top_level import current_run, keeps_its_name, label_run, notifying
from flows.triggered import frozen_run_errors, run_triggered
from hippo.errors import HippoError, safe_errors
from hippo.figures import text_lines
from hippo.ledger import announcements, runs
from hippo.ledger.summary import RunSummary
from hippo.notify import CLAIMS_RUN
from hippo.request import OPTIONS, RunRequest
from hippo.settings import Settings
from hippo.steps import FIRST, LAST, PUBLISH, STEPS, Step


def _run_step(step: Step, settings: Settings, run_key: str, request: RunRequest | None) -> Any:
    if step == PUBLISH:
        with runs.step(settings, run_key, step.name):
            announcements.add_channel(settings, run_key, "prefect")
    if step == LAST:  # after the export, which QA reads, but also if that has failed
        announce_revisions(settings, run_key, run_key if _is_subflow() else flow_run.id)
    if current_caller().is_command:
        return step.run(settings, run_key, request)
    return run_triggered(step, settings, run_key, request)


def _is_subflow() -> bool:
    return bool(current_run().parent_task_run_id)  # `flow_run.parent_flow_run_id` would ask the server


def _step_flow(step: Step) -> Flow[..., Any]:
    @flow(name=step.function.__name__.replace("_", "-"), flow_run_name=step.name, description=step.description)
    def run(run_key: str, request: RunRequest | None = None) -> Any:
        task: Any = step_task(partial(_run_step, step), step.name)
        if step == LAST:
            # No retries: the error raised here is an earlier step's, which has had its own.
            finalize = partial(task.with_options(retries=0), run_key, None)
            # A parent shows the summary on its own page.
            return finalize() if _is_subflow() else _showing(attach_summary, finalize)
        if step.kind and (scheduler := FlowSettings.load().dask_scheduler):
            with nullcontext() if current_caller().is_command else frozen_run_errors():
                result = stage_on_dask(scheduler, run_key, step.kind)
        else:
            result = task(run_key, request)
        if result is not None:
            get_run_logger().info("%s Run: %s", step.outcome.format(result), run_key)
        return result

    return run


STEP_FLOWS = SimpleNamespace(**{name: _step_flow(step) for name, step in STEPS.items()})


def _showing(show: Callable[[RunSummary], None], finalize: Callable[[], RunSummary]) -> RunSummary:
    """A quarantine, and a dry run that would fail, raise an error that has a summary."""
    try:
        summary = finalize()
    except HippoError as error:
        if error.summary:
            show(error.summary)
        raise
    show(summary)
    return summary


def _run_name() -> str:
    if (run := current_run()) and keeps_its_name(run):
        return run.name
    source = next((name for name in ("sample", "archive") if flow_run.parameters.get(name)), "delivery")
    return f"claims-{source}-{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


@flow(flow_run_name=_run_name, on_crashed=[on_crashed], on_cancellation=[on_cancellation])
@notifying(CLAIMS_RUN)
@with_parameters(OPTIONS)
def claims_pipeline(**values: Any) -> RunSummary:
    """Publish pharmacy, claim and revert files as a revision of the ledger, and export it.

    Paths are relative to the input root. With no source named, the run reads pharmacies, claims and reverts.
    """
    request = RunRequest(**values) if current_caller().is_command else RunRequest.from_form(values)
    try:
        summary = _call_steps(request)
    except HippoError as error:
        _tag_outcome(error)
        raise
    _tag_outcome(summary)
    return summary


def _call_steps(request: RunRequest) -> RunSummary:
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


def _call(step: Step, request: RunRequest) -> Any:
    current_caller().on_step(step.name)
    with without_heartbeats():
        return getattr(STEP_FLOWS, step.name)(str(flow_run.id), request if step == FIRST else None)


def _attach_and_log(summary: RunSummary) -> None:
    attach_summary(summary)
    get_run_logger().info("%s", "\n".join(text_lines(summary.flat())))


def _tag_outcome(end: RunSummary | HippoError) -> None:
    with suppress(HippoError), safe_errors():  # a tag must not fail the run, or hide why it failed
        label_run(outcome_of(flow_settings(), str(flow_run.id), end).status, replacing=get_args(Status))
