"""What the three flows that people start have in common: notifications, and a name and tags for the list of runs."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import wraps
from typing import Any, TypeVar

from prefect.context import FlowRunContext

from flows.caller import current_caller
from flows.crashes import tracked
from flows.notifying import run_notifier
from hippo.ledger.announcements import sending_alerts
from hippo.notify import CLAIMS_RUN
from hippo.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


def notifying(title: str) -> Callable[[F], F]:
    """Send the flow's alerts or its failure, and word its errors for its caller."""

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            caller, run = current_caller(), current_run()

            def work() -> Any:
                with caller.wording():
                    return function(*args, **kwargs)

            if not run or caller.is_airflow:
                return work()
            settings = caller.settings or Settings.load()
            notifier = run_notifier(settings, title, run)
            with ExitStack() as exits:
                if run.deployment_id:
                    exits.enter_context(tracked(settings, run.id))
                if title == CLAIMS_RUN:
                    exits.enter_context(sending_alerts(notifier, str(run.id)))
                return notifier.watch(work)

        return call  # type: ignore[return-value]

    return decorate


def current_run() -> Any:
    """None outside a flow run."""
    context = FlowRunContext.get()
    return context and context.flow_run


def keeps_its_name(run: Any) -> bool:
    """A person who starts a deployment may have typed the name, and a retry already has its own."""
    automatic = not run.deployment_id or run.auto_scheduled or (run.created_by and run.created_by.type == "AUTOMATION")
    return not automatic or run.run_count > 1


def label_run(tag: str, name: str | None = None, replacing: Collection[str] = ()) -> None:
    """`replacing` holds the tags that an earlier attempt may have left."""
    if not (context := FlowRunContext.get()) or not (run := context.flow_run):
        return
    if name and not keeps_its_name(run):
        run.name = name
    run.tags = [*(old for old in run.tags if old not in (tag, *replacing)), tag]
    context.client.update_flow_run(run.id, name=run.name, tags=run.tags)
