"""When a Prefect task tries again: after a transient error, twice, with exponential backoff."""

import sys
from typing import Any

from prefect import State, Task
from prefect.client.schemas.objects import TaskRun

from flows.caller import current_caller
from flows.settings import RETRIES, FlowSettings
from hippo.errors import TransientError


def retry_options() -> dict[str, Any]:
    if current_caller().is_airflow:
        return {"retries": 0}
    return {
        "retries": RETRIES,
        "retry_delay_seconds": FlowSettings.load().retry_delays,
        "retry_condition_fn": _is_transient,
    }


def _is_transient(task: Task, task_run: TaskRun, state: State) -> bool:
    error = state.result(raise_on_failure=False)
    if not isinstance(error, TransientError):
        return False
    if task_run.run_count <= RETRIES:
        delay = FlowSettings.load().retry_delays[task_run.run_count - 1]
        # A terminal shows no Prefect logs, and would seem to hang.
        print(f"Retry {task_run.run_count} of {RETRIES} in {delay:g} s, after: {error}", file=sys.stderr)
    return True
