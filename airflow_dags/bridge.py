"""What every task needs to call a flow. Prefect is imported when a task runs, never when a DAG is parsed."""

import logging
import os
import pkgutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import structlog
from airflow.sdk import Asset, Param, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from hippo.errors import HippoError, TransientError, file_errors, import_errors
from hippo.options import Option
from hippo.settings import Settings

with import_errors():
    from flows.forms import form_errors
    from flows.settings import BACKOFF_FACTOR, LONGEST_DELAY_SECONDS, RETRIES, FlowSettings

if TYPE_CHECKING:
    from hippo.notify import Notifier

T = TypeVar("T")

PUBLICATIONS = Asset("hippo_publications")


def form_fields(options: list[Option]) -> dict[str, Param]:
    """A request's options as a DAG's parameters, and so as the fields of Airflow's form."""
    return {option.name: Param(option.default, option.form_help, **_schema(option)) for option in options}


def _schema(option: Option) -> dict[str, Any]:
    if option.type is bool:
        return {"type": "boolean"}
    # Without null, the form demands a value.
    if option.repeatable:
        return {"type": ["array", "null"], "items": {"type": "string"}}
    if option.choices:
        return {"type": ["string", "null"], "enum": [None, *option.choices]}
    return {"type": ["integer" if option.type in (int, int | None) else "string", "null"]}


def retry_args() -> dict[str, Any]:
    """A DAG's `default_args`: the retries, and the notification once they are used up."""
    return {
        "retries": RETRIES,
        "retry_delay": timedelta(seconds=FlowSettings.load().retry_delay_seconds),
        "retry_exponential_backoff": BACKOFF_FACTOR,  # Airflow reads `True` as 1: no backoff
        "max_retry_delay": timedelta(seconds=LONGEST_DELAY_SECONDS),
        "on_failure_callback": _notify_failure,
    }


def run_key(context: Any = None) -> str:
    """A run ID that a person chose may be used again once its run is deleted, so the key also holds the time."""
    run = (context or get_current_context())["dag_run"]
    time = run.run_after.isoformat()
    return run.run_id if time in run.run_id else f"{run.run_id}__{time}"


def log(lines: Iterable[str], level: int = logging.INFO) -> None:
    """What a task prints reaches its log late, in a group that is folded away."""
    for line in lines:
        logging.getLogger("airflow.task").log(level, "%s", line)


@contextmanager
def airflow_errors() -> Iterator[None]:
    """Let Airflow retry a transient error, and fail the task at once on any other of ours."""
    try:
        with form_errors(), file_errors(), import_errors():
            yield
    except HippoError as error:
        # Airflow shows an exception on one line, whose end, with the remedy, is off the screen.
        lines = (part for line in str(error).splitlines() for part in textwrap.wrap(line, 80, break_long_words=False))
        log(lines, logging.ERROR)
        _log_without_traceback()
        if isinstance(error, TransientError):
            raise
        raise AirflowFailException(str(error)) from None


def _log_without_traceback() -> None:
    """A task's log opens at its end, where Airflow's traceback would push the message off the screen."""

    def drop_frames(logger: object, method: str, event: Any) -> Any:
        if event.get("exc_info") is True and isinstance(error := sys.exception(), AirflowFailException | HippoError):
            event["exc_info"] = (type(error), error, None)
        return event

    structlog.get_config()["processors"].insert(0, drop_frames)  # the process runs only this task


def run_flow(flow: str, step: Callable[..., T], /, **parameters: Any) -> T:
    """Call the flow `module:name` or, where no Prefect server is configured, `step(settings, **parameters)`."""
    if _has_prefect():
        from flows.caller import Caller
        from flows.in_process import call_flow

        for handler in logging.getLogger().handlers:  # `airflow_errors` logs the error, wrapped to fit the screen
            handler.addFilter(lambda record: not hasattr(record, "is_hippo_error"))
        result = call_flow(pkgutil.resolve_name(flow), Caller(is_airflow=True), **parameters)
    else:
        result = step(task_settings(), **parameters)
    if alerts := getattr(result, "alerts", None):
        notifier(get_current_context()).send(alerts)
    return result


def task_settings() -> Settings:
    if not _has_prefect():
        return Settings.load().confined()
    from flows.blocks import flow_settings

    return flow_settings()


def _has_prefect() -> bool:
    """If so, this also turns off Prefect's telemetry, which must happen before Prefect is imported."""
    if not os.environ.get("PREFECT_API_URL"):
        return False
    from deployments.prefect_server import apply_safe_defaults

    apply_safe_defaults(Settings.load())
    return True


def _notify_failure(context: Any) -> None:
    error = context.get("exception")
    if isinstance(error, AirflowFailException):
        error = error.__context__ or error
    if not isinstance(error, Exception):
        error = TransientError(f"The task {context['ti'].task_id} was killed, or marked as failed.")
    notifier(context).send_failure(error)


def notifier(context: Any) -> "Notifier":
    from hippo.notify import Notifier, run_title

    task = context["ti"]
    run = f"{task.dag_id} {run_key(context)}"
    plain = Notifier(Settings.load(), run_title(task.dag_id), run, getattr(task, "log_url", None))
    if not _has_prefect():
        return plain
    from flows.notifying import with_prefect

    return with_prefect(plain)
