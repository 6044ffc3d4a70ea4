"""Close the flow runs of a dead process, which Prefect would show as running for ever.

While a flow runs, its process holds a lock on a file in `HIPPO_HOME/running`, so an unlocked file means a dead run.
Each `hippo run`, and each start of the local deployments, closes those. A command or an Airflow task also starts a
small shell process, which does so as soon as its parent dies.

Prefect's heartbeats can't do this job. They need an automation on each server, notice a death only after several
missed beats of at least 30 s, and run no hook, so no notification would be sent.
"""

import fcntl
import json
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Crashed

from flows.stopped import KILLED, Notice, finish_stopped_run, log_to_run
from hippo.errors import TransientError
from hippo.settings import Settings

_NOT_ENDED_BY_ITSELF = ("RUNNING", "CANCELLING", "CANCELLED", "CRASHED")
_CLOSE_UNLESS_TOLD = 'read -r _ || exec "$0" -P -m flows.crashes "$1"'


@contextmanager
def tracked(settings: Settings, run_id: UUID, notify: bool = True) -> Iterator[None]:
    """The file outlives the block if Prefect may not have recorded how the run ended."""
    path = settings.private_folder("running") / f"{run_id}.json"

    def write(notice: Notice) -> None:
        path.write_text(json.dumps({"server": get_current_settings().api.url, "notice": notice if notify else "none"}))

    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write("message and event")
        try:
            yield
        except TransientError:  # perhaps Prefect's own. The failure's message has been sent
            write("event")
            raise
        except (Exception, KeyboardInterrupt):
            path.unlink(missing_ok=True)
            raise
        path.unlink(missing_ok=True)


@contextmanager
def watched(settings: Settings, run_id: UUID, notify: bool) -> Iterator[None]:
    """`tracked`, for a run that no runner or worker watches."""
    command = ["/bin/sh", "-c", _CLOSE_UNLESS_TOLD, sys.executable, str(settings.home)]
    watcher = subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    try:
        with tracked(settings, run_id, notify):
            yield
    finally:
        watcher.communicate(b"ended\n")


def close_dead_runs(settings: Settings) -> None:
    for path in (settings.home / "running").glob("*.json"):
        # The run may be alive, or have just ended, or its server may be down. None of that may fail the caller.
        with suppress(Exception), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            record = json.load(file)
            if record["server"] == get_current_settings().api.url:
                with suppress(ObjectNotFound), get_client(sync_client=True) as client:
                    run = client.read_flow_run(UUID(path.stem))
                    if run.state and run.state.type.value in _NOT_ENDED_BY_ITSELF:
                        close_run(settings, run, record["notice"])
                path.unlink()


def close_run(settings: Settings, run: Any, notice: Notice) -> None:
    state = run.state
    with get_client(sync_client=True) as client:
        if not state.is_final():
            log_to_run(run.id, logging.ERROR, KILLED)  # a run's page opens on its log, not on the state's message
        try:
            flow_name = client.read_flow(run.flow_id).name
            finish_stopped_run(settings, flow_name, run, "none" if state.is_cancelled() else notice)
        finally:
            if not state.is_final():
                client.set_flow_run_state(run.id, Crashed(message=KILLED), force=True)


if __name__ == "__main__":
    close_dead_runs(Settings.load(home=Path(sys.argv[1])))
