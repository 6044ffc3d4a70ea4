"""Close the flow runs of a killed process, which Prefect would show as running for ever.

A caller holds a lock on a note for each of its flow runs. A small shell process waits for the caller's word that the
run has ended, and runs this module if the caller dies first. After a power cut, the next caller finds the note.
"""

import fcntl
import json
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import LogCreate
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.settings import get_current_settings
from prefect.states import Crashed
from prefect.utilities.urls import url_for

from flows.events import announce_alert
from hippo.errors import TransientError
from hippo.notify import Notifier, run_title
from hippo.settings import Settings

KILLED = (
    "The run's process was killed, or lost touch with Prefect. "
    "A publication happens whole or not at all, so nothing is lost: run it again."
)
_CLOSE_UNLESS_TOLD = 'read -r _ || exec "$0" -P -m flows.crashes "$1"'


@contextmanager
def closed_if_killed(settings: Settings, run_id: UUID, notify_as: str | None) -> Iterator[None]:
    path, server = settings.private_folder("running") / f"{run_id}.json", get_current_settings().api.url
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        path.write_text(json.dumps({"server": server, "notify_as": notify_as}))
        command = ["/bin/sh", "-c", _CLOSE_UNLESS_TOLD, sys.executable, str(settings.home)]
        watcher = subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
        try:
            yield
        finally:
            watcher.communicate(b"ended\n")
            if isinstance(sys.exception(), TransientError):  # perhaps the server's, which then hasn't heard of the end
                path.write_text(json.dumps({"server": server, "notify_as": None}))
            else:
                path.unlink(missing_ok=True)


def close_killed_runs(settings: Settings) -> None:
    for path in (settings.home / "running").glob("*.json"):
        # The note's process lives, or has just ended, or its server is away. None of that may fail the caller's run.
        with suppress(Exception), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            note = json.load(file)
            if note["server"] == get_current_settings().api.url:
                with suppress(ObjectNotFound):
                    _close(settings, UUID(path.stem), note["notify_as"])
                path.unlink()


def on_crashed(flow: Any, flow_run: Any, state: Any) -> None:
    """The hook for a deployment's run. Its runner marks it as crashed, but not its steps."""
    if flow_run.deployment_id:
        _crash_steps(flow_run.id)
        _notify(Settings.load(), flow_run, run_title(flow.name))


def _close(settings: Settings, run_id: UUID, notify_as: str | None) -> None:
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(run_id)
        if not _is_open(run):
            return
        _crash_steps(run_id)
        # A run's page opens on its log, and keeps the state's message on another tab.
        with suppress(PrefectHTTPStatusError):  # a server that refuses logs must still hear of the end
            client.create_logs([_last_line(run_id)])
        client.set_flow_run_state(run_id, Crashed(message=KILLED), force=True)
    if notify_as:
        _notify(settings, run, notify_as)


def _last_line(run_id: UUID) -> LogCreate:
    now: Any = datetime.now(UTC)
    return LogCreate(name="prefect.flow_runs", level=logging.ERROR, message=KILLED, timestamp=now, flow_run_id=run_id)


def _crash_steps(run_id: UUID) -> None:
    of_run: Any = {"any_": [run_id]}
    with get_client(sync_client=True) as client:
        for step in filter(_is_open, client.read_flow_runs(flow_run_filter=FlowRunFilter(parent_flow_run_id=of_run))):
            _crash_steps(step.id)
            client.set_flow_run_state(step.id, Crashed(message=KILLED), force=True)
        for task in filter(_is_open, client.read_task_runs(task_run_filter=TaskRunFilter(flow_run_id=of_run))):
            client.set_task_run_state(task.id, Crashed(message=KILLED), force=True)


def _is_open(run: Any) -> bool:
    return not (run.state and run.state.is_final())


def _notify(settings: Settings, run: Any, what: str) -> None:
    Notifier(settings, what, str(run.id), url_for(run), announce_alert).send_failure(TransientError(KILLED))


if __name__ == "__main__":
    close_killed_runs(Settings.load(home=Path(sys.argv[1])))
    EventsWorker.drain_all(timeout=10)
