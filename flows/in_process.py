"""Call a flow in this process, as the command line and Airflow's tasks do."""

from contextlib import ExitStack
from typing import Any, TypeVar

from prefect import Flow
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler
from prefect.utilities.urls import url_for

from flows.caller import Caller, called_by, server_errors, without_heartbeats
from flows.crashes import close_dead_runs, watched
from hippo.settings import Settings

T = TypeVar("T")


def call_flow(flow: Flow[..., T], caller: Caller, /, **parameters: Any) -> T:
    settings = caller.settings or Settings.load()

    def on_running(flow: Any, flow_run: Any, state: Any) -> None:
        exits.enter_context(watched(settings, flow_run.id, notify=not caller.is_airflow))
        caller.on_start(url_for(flow_run) or flow_run.name)

    with ExitStack() as exits:
        exits.callback(_flush)
        exits.enter_context(called_by(caller))
        with server_errors(), without_heartbeats():
            close_dead_runs(settings)
            return flow.with_options(on_running=[on_running])(**parameters)


def _flush() -> None:
    """An Airflow task ends without running exit handlers."""
    APILogHandler().flush()
    EventsWorker.drain_all(timeout=10)
