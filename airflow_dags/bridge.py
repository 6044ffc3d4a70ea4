"""What every task needs to call a flow. Prefect is imported when a task runs, never when a DAG is parsed."""

import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from airflow.sdk import Asset, Param
from airflow.sdk.exceptions import AirflowFailException

from flows.settings import BACKOFF_FACTOR, LONGEST_DELAY_SECONDS, RETRIES, FlowSettings
from hippo.errors import HippoError, TransientError, file_errors
from hippo.options import Option
from hippo.settings import Settings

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
    return {
        "retries": RETRIES,
        "retry_delay": timedelta(seconds=FlowSettings.load().retry_delay_seconds),
        "retry_exponential_backoff": BACKOFF_FACTOR,  # Airflow reads `True` as 1: no backoff
        "max_retry_delay": timedelta(seconds=LONGEST_DELAY_SECONDS),
    }


@contextmanager
def airflow_errors() -> Iterator[None]:
    """Let Airflow retry a transient error, and fail the task at once on any other of ours."""
    try:
        with file_errors():
            yield
    except TransientError:
        raise
    except HippoError as error:
        raise AirflowFailException(str(error)) from None


def run_flow(flow: str, step: Callable[..., T], /, **parameters: Any) -> T:
    """Call the flow `module:name` or, where no Prefect server is configured, `step(settings, **parameters)`."""
    with airflow_errors():
        if not os.environ.get("PREFECT_API_URL"):
            return step(Settings.load().confined(), **parameters)

        from deployments.prefect_server import apply_safe_defaults

        apply_safe_defaults(Settings.load())
        from flows.caller import Caller, call_flow

        return call_flow(pkgutil.resolve_name(flow), Caller(retries=False), **parameters)
