"""Calling a flow in this process. What the caller brings travels beside the parameters, which Prefect stores."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from prefect import Flow
from prefect.context import SettingsContext, get_settings_context
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler
from prefect.settings import get_current_settings
from prefect.utilities.urls import url_for

from flows.crashes import close_killed_runs, closed_if_killed
from flows.forms import form_errors
from hippo.errors import ConfigError, HippoError, TransientError
from hippo.notify import run_title
from hippo.settings import Settings

T = TypeVar("T")


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class Caller:
    settings: Settings | None = None  # None: those of the environment, confined to the input root
    retries: bool = True  # False where the caller retries, or the attempts would multiply
    on_start: Callable[[str], None] = _ignore  # gets the run's link
    on_step: Callable[[str], None] = _ignore

    def wording(self) -> AbstractContextManager[None]:
        """Only the command line brings settings. Everyone else has filled in a form."""
        return nullcontext() if self.settings else form_errors()


_TRIGGER = Caller()
_caller: ContextVar[Caller] = ContextVar("caller", default=_TRIGGER)


def current_caller() -> Caller:
    return _caller.get()


def call_flow(flow: Flow[..., T], caller: Caller, /, **parameters: Any) -> T:
    settings = caller.settings or Settings.load()

    def announce(flow: Any, flow_run: Any, state: Any) -> None:
        exits.enter_context(closed_if_killed(settings, flow_run.id, run_title(flow.name) if caller.retries else None))
        caller.on_start(url_for(flow_run) or flow_run.name)

    with ExitStack() as exits:
        exits.callback(flush)
        exits.callback(_caller.reset, _caller.set(caller))
        with server_errors(), without_heartbeats():
            close_killed_runs(settings)
            return flow.with_options(on_running=[announce])(**parameters)


def flush() -> None:
    """An Airflow task ends without running exit handlers."""
    APILogHandler().flush()
    EventsWorker.drain_all(timeout=10)


def without_heartbeats() -> SettingsContext:
    """For a flow whose caller sees it end. Otherwise it would wait up to a second for the heartbeats' thread."""
    context = get_settings_context()
    flows = context.settings.flows.model_copy(update={"heartbeat_frequency": None})
    return SettingsContext(profile=context.profile, settings=context.settings.model_copy(update={"flows": flows}))


@contextmanager
def server_errors() -> Iterator[None]:
    """Turn a failure to talk to the Prefect server into the error that says whether to retry."""
    try:
        yield
    except (httpx.HTTPError, RuntimeError) as error:
        # Prefect's first request wraps its failure in a RuntimeError.
        cause = error if isinstance(error, httpx.HTTPError) else error.__cause__
        if not isinstance(cause, httpx.HTTPError):
            raise
        raise _explain(cause) from None


def _explain(error: httpx.HTTPError) -> HippoError:
    server = f"The Prefect server at {httpx.URL(get_current_settings().api.url or '').copy_with(userinfo=b'')}"
    if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403, 404):
        return ConfigError(
            f"{server} refused the run (HTTP {error.response.status_code}). "
            "Check PREFECT_API_URL, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        )
    without = ", or run without it, with --direct" if current_caller().settings else ""
    return TransientError(
        f"{server} doesn't answer ({type(error).__name__}). Nothing is lost: run again when it is back{without}."
    )
