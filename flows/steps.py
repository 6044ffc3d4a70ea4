"""A plain step, `step(settings, ...)`, as a Prefect task."""

from collections.abc import Callable
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

from flows import logs
from flows.blocks import flow_settings
from flows.caller import current_caller
from flows.retries import retry_options
from hippo.errors import safe_errors

T = TypeVar("T")

logs.show_errors_once()


def run_step(step: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    return step_task(step)(*args, **kwargs)


def step_task(step: Callable[..., T], name: str | None = None) -> Task[..., T]:
    # The settings are read where the task runs, so no credential travels to a worker.
    def attempt(*args: Any, **kwargs: Any) -> T:
        with current_caller().wording(), safe_errors():
            return step(flow_settings(), *args, **kwargs)

    return Task(
        attempt,
        name=name or step.__name__,
        task_run_name=name or step.__name__,
        cache_policy=NO_CACHE,
        persist_result=False,
        **retry_options(),
    )
