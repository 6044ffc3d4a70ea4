"""Who called the flow that is running. A caller's settings aren't parameters, because Prefect would store those."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

import httpx
from prefect.context import SettingsContext, get_settings_context
from prefect.settings import get_current_settings

from flows.forms import form_errors
from hippo.errors import ConfigError, HippoError, TransientError
from hippo.settings import Settings


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class Caller:
    settings: Settings | None = None  # None: those of the environment, confined to the input root
    is_airflow: bool = False  # Airflow retries and notifies by itself, so the flow does neither
    on_start: Callable[[str], None] = _ignore  # gets the run's link
    on_step: Callable[[str], None] = _ignore

    @property
    def is_command(self) -> bool:
        """Only the command line brings settings. Everyone else has filled in a form."""
        return self.settings is not None

    def wording(self) -> AbstractContextManager[None]:
        return nullcontext() if self.is_command else form_errors()


_TRIGGER = Caller()
_caller: ContextVar[Caller] = ContextVar("caller", default=_TRIGGER)


def current_caller() -> Caller:
    return _caller.get()


@contextmanager
def called_by(caller: Caller) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def without_heartbeats() -> SettingsContext:
    """A flow waits up to a second for its heartbeat thread to stop, and a flow called in-process needs none."""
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
    without = ", or run without it, with --direct" if current_caller().is_command else ""
    return TransientError(
        f"{server} doesn't answer ({type(error).__name__}). Nothing is lost: run again when it is back{without}."
    )
