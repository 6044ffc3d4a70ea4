"""What every task needs to call a flow. Prefect is imported when a task runs, never when a DAG is parsed."""

import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from airflow.sdk import Asset
from airflow.sdk.exceptions import AirflowFailException

from flows.settings import BACKOFF_FACTOR, LONGEST_DELAY_SECONDS, RETRIES, FlowSettings
from hippo.errors import HippoError, TransientError, file_errors
from hippo.settings import Settings

T = TypeVar("T")

PUBLICATIONS = Asset("hippo_publications")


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
