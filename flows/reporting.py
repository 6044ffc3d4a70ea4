"""What a flow that people start says of its end."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

from prefect.context import FlowRunContext
from prefect.utilities.urls import url_for

from flows.blocks import flow_settings
from flows.caller import current_caller
from flows.events import announce_alert
from hippo.errors import HippoError
from hippo.notify import Notifier
from hippo.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


def reported(what: str) -> Callable[[F], F]:
    """Send the flow's alerts or its failure, unless the caller, which may yet retry, does."""

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            def work() -> Any:
                with current_caller().wording():
                    return function(*args, **kwargs)

            context = FlowRunContext.get()
            if not (context and current_caller().retries):
                return work()
            settings, run = current_caller().settings or Settings.load(), context.flow_run
            assert run
            return with_prefect(Notifier(settings, what, str(run.id), url_for(run))).watch(work)

        return call  # type: ignore[return-value]

    return decorate


def with_prefect(notifier: Notifier) -> Notifier:
    """The notifier, with the settings of the blocks, and an event for each alert."""
    with suppress(HippoError):  # a missing block is among the failures to tell of
        notifier = replace(notifier, settings=flow_settings())
    return replace(notifier, emit=announce_alert)


def keeps_its_name(run: Any) -> bool:
    """A person who starts a deployment may have typed the name, and a retry already has its own."""
    automatic = not run.deployment_id or run.auto_scheduled or (run.created_by and run.created_by.type == "AUTOMATION")
    return not automatic or run.run_count > 1
