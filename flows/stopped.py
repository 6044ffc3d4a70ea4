"""After a run was cancelled or killed: close its steps, show and announce what it had published, and notify."""

import logging
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate, LogCreate
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Crashed

from flows.artifacts import ARTIFACT_KEY, markdown
from flows.caller import current_caller
from flows.events import announce_revisions
from flows.notifying import run_notifier
from hippo import pipeline
from hippo.errors import HippoError, TransientError, safe_errors
from hippo.figures import text_lines
from hippo.ledger.announcements import send_alerts
from hippo.notify import Notifier, run_title
from hippo.once import Mark
from hippo.settings import Settings

KILLED = (
    "The run's process was killed or stopped, or lost touch with Prefect. "
    "A publication happens whole or not at all, so nothing is lost: run it again."
)
_CLAIMS_FLOW = "claims-pipeline"
Notice = Literal["message and event", "event", "none"]  # how a run's death is announced


def on_crashed(flow: Any, flow_run: Any, state: Any) -> None:
    """A runner or Prefect's engine marks the run as crashed, but not its steps."""
    is_quiet = current_caller().is_airflow or isinstance(sys.exception(), KeyboardInterrupt)
    settings = current_caller().settings or Settings.load()
    finish_stopped_run(settings, flow.name, flow_run, "none" if is_quiet else "message and event")


def on_cancellation(flow: Any, flow_run: Any, state: Any) -> None:
    finish_stopped_run(current_caller().settings or Settings.load(), flow.name, flow_run, "none")


def finish_stopped_run(settings: Settings, flow_name: str, run: Any, notice: Notice) -> None:
    """Safe to repeat."""
    _crash_steps(run.id)
    notifier, published = run_notifier(settings, run_title(flow_name), run), None
    if flow_name == _CLAIMS_FLOW:
        published = _show_publication(notifier.settings, run.id)
        announce_revisions(notifier.settings, str(run.id), run.id)
        send_alerts(notifier, str(run.id))
    if notice != "none":
        failure = TransientError(f"{KILLED} {published or ''}".strip())
        (_without_urls(notifier) if notice == "event" else notifier).send_failure(failure)


def _without_urls(notifier: Notifier) -> Notifier:
    return replace(notifier, settings=notifier.settings.model_copy(update={"notify_urls": None}))


def _show_publication(settings: Settings, run_id: UUID) -> str | None:
    """Say on the run's page what it had published. Returns that sentence, if it had published a revision."""
    try:
        with safe_errors():
            summary = pipeline.published_summary(settings, str(run_id))
    except HippoError:
        return None
    if not summary:
        _log_once(settings, run_id, None, "This run published nothing.")
        return None
    sentence = f"This run had published revision {summary.revision} before it was stopped, and that revision counts."
    if not summary.export_path:
        sentence += f" `hippo metrics --revision {summary.revision}` writes its export."
    if _log_once(settings, run_id, summary.revision, "\n".join([sentence, *text_lines(summary.flat())])):
        page = ArtifactCreate(
            key=ARTIFACT_KEY, type="markdown", description=sentence, data=markdown(summary), flow_run_id=run_id
        )
        with get_client(sync_client=True) as client:
            client.create_artifact(page)
            tags = client.read_flow_run(run_id).tags
            client.update_flow_run(run_id, tags={*tags, "published"})
    return sentence


def _log_once(settings: Settings, run_id: UUID, revision: int | None, message: str) -> bool:
    if is_first := Mark(settings, "stopped", str(run_id), revision).set():
        log_to_run(run_id, logging.WARNING, message)
    return is_first


def log_to_run(run_id: UUID, level: int, message: str) -> None:
    now: Any = datetime.now(UTC)
    line = LogCreate(name="prefect.flow_runs", level=level, message=message, timestamp=now, flow_run_id=run_id)
    # A server that refuses logs must still be told that the run has ended.
    with suppress(PrefectHTTPStatusError), get_client(sync_client=True) as client:
        client.create_logs([line])


def _crash_steps(run_id: UUID) -> None:
    of_run: Any = {"any_": [run_id]}
    with get_client(sync_client=True) as client:
        for step in filter(_is_open, client.read_flow_runs(flow_run_filter=FlowRunFilter(parent_flow_run_id=of_run))):
            _crash_steps(step.id)
            client.set_flow_run_state(step.id, Crashed(message=KILLED), force=True)
        for task in filter(_is_open, client.read_task_runs(task_run_filter=TaskRunFilter(flow_run_id=of_run))):
            client.set_task_run_state(task.id, Crashed(message=KILLED), force=True)


def _is_open(run: Any) -> bool:
    return not (run.state and run.state.is_final())
