"""A group of services under one supervisord, which restarts any that dies.

Each process holds a lock on its own PID file for as long as it lives. So a file left by a crash or a reboot is never
taken for a live process, and a service that outlives a killed supervisord is still found.
"""

import fcntl
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from jinja2 import Template

from hippo.errors import TransientError
from hippo.settings import Settings

START_SECONDS = 300
STOP_SECONDS = 20
_CONFIG = Template(Path(__file__).with_name("supervisord.conf.j2").read_text())


class Group:
    def __init__(self, settings: Settings, name: str) -> None:
        self.name = name
        self._settings = settings
        self.folder = settings.home / "stack" / name

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to start or stop the group."""
        self._settings.private_folder("stack")
        self.folder.mkdir(exist_ok=True)
        with FileLock(self.folder / "lock"):
            yield

    def is_running(self) -> bool:
        return _holder(self.folder / "supervisord.pid") is not None

    def log(self, service: str) -> Path:
        return self.folder / f"{service}.log"

    def start(self, services: list[str], environment: Mapping[str, str]) -> None:
        """The services inherit the environment, so that no credential is written to the configuration."""
        python = shlex.quote(sys.executable).replace("%", "%%")
        (self.folder / "supervisord.conf").write_text(
            _CONFIG.render(python=python, services=services, stop_seconds=STOP_SECONDS)
        )
        # Prefect imports from the working directory and reads its .env.
        (self.folder / "empty").mkdir(exist_ok=True)
        with (self.folder / "supervisord.pid").open("w") as pid_file, self.log("supervisord").open("w") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [sys.executable, "-m", "deployments.supervisord", "--configuration", "supervisord.conf"],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(str(process.pid))

    def wait_for(self, service: str, is_healthy: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        # One exit may be the crash from which the service is recovering.
        tolerated_exits = self._exits(service) + 1
        while not is_healthy():
            if not self.is_running() or self._exits(service) > tolerated_exits or time.monotonic() > deadline:
                self.stop()
                raise TransientError(f"The {service} service didn't start. See {self.log(service)}, then try again.")
            time.sleep(0.1)

    def stop(self) -> None:
        _end(self.folder / "supervisord.pid", STOP_SECONDS + 5)
        for pid_file in self.folder.glob("*.pid"):
            _end(pid_file, 5)

    def _exits(self, service: str) -> int:
        return self.log("supervisord").read_text().count(f"exited: {service} ")


def hold_pid_file(path: Path) -> None:
    """For a starting service. The lock lasts across `exec`, and any process that still holds it is ended first."""
    _end(path, 5)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.set_inheritable(descriptor, True)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.write(descriptor, str(os.getpid()).encode())


def _holder(pid_file: Path) -> str | None:
    """The text of a PID file that is held: empty for a moment, while its process starts."""
    with suppress(FileNotFoundError), pid_file.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None


def _end(pid_file: Path, patience_seconds: int) -> None:
    """End the process group that holds a PID file."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if pid := _holder(pid_file):
            with suppress(ProcessLookupError):
                os.killpg(int(pid), number)
        deadline = time.monotonic() + patience_seconds
        while _holder(pid_file) is not None and time.monotonic() < deadline:
            time.sleep(0.05)
