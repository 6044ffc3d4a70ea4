"""What every task needs to call a flow. Prefect is imported when a task runs, never when a DAG is parsed."""

import logging
import os
import pkgutil
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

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
    return {option.name: Param(option.default, option.help, **_schema(option)) for option in options}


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


def log(lines: Iterable[str]) -> None:
    """What a task prints reaches its log late, in a group that is folded away."""
    for line in lines:
        logging.getLogger("airflow.task").info("%s", line)


@contextmanager
def airflow_errors() -> Iterator[None]:
    """Let Airflow retry a transient error, and fail the task at once on any other of ours."""
    try:
        with form_errors(), file_errors(), import_errors():
            yield
    except TransientError:
        raise
    except HippoError as error:
        # Airflow shows a message on one line, whose end, with the remedy, is off the screen.
        log(part for line in str(error).splitlines() for part in textwrap.wrap(line, 80, break_long_words=False))
        raise AirflowFailException(str(error)) from None


def run_flow(flow: str, step: Callable[..., T], /, **parameters: Any) -> T:
    """Call the flow `module:name` or, where no Prefect server is configured, `step(settings, **parameters)`."""
    with airflow_errors():
        if _has_prefect():
            from flows.caller import Caller, call_flow

            result = call_flow(pkgutil.resolve_name(flow), Caller(retries=False), **parameters)
        else:
            result = step(Settings.load().confined(), **parameters)
    if alerts := getattr(result, "alerts", None):
        with _notifier(get_current_context()) as notifier:
            notifier.send(alerts)
    return result


def _has_prefect() -> bool:
    """If so, Prefect is now safe to import."""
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
    with _notifier(context) as notifier:
        notifier.send_failure(error)


@contextmanager
def _notifier(context: Any) -> Iterator["Notifier"]:
    from hippo.notify import Notifier, run_title

    task = context["ti"]
    run = f"{task.dag_id} {run_key(context)}"
    notifier = Notifier(Settings.load(), run_title(task.dag_id), run, getattr(task, "log_url", None))
    if not _has_prefect():
        yield notifier
        return
    from flows.caller import flush
    from flows.reporting import with_prefect

    yield with_prefect(notifier)
    flush()
