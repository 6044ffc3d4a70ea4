"""The files and processes of the private PostgreSQL. Callers hold `Server.lock()` to change either."""

import fcntl
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from hippo.db import binaries
from hippo.errors import ConfigError, TransientError
from hippo.settings import make_passable_folder

SUPERUSER = "hippo_admin"
LOOPBACK = "127.0.0.1"
SOCKET_NAME = ".s.PGSQL.5432"
START_TIMEOUT_SECONDS = 300  # crash recovery may replay gigabytes of WAL


def packaged(name: str) -> str:
    return files(__package__).joinpath("private", name).read_text()


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


class Server:
    def __init__(self, home: Path) -> None:
        self.folder = home / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.secret = self.data / "hippo.secret"
        self.ready = self.folder / "ready"  # exists once the running server has its roles and its database
        self.wanted_port = self.folder / "tcp-port"
        self._open_port = self.folder / "tcp-port-open"

    @contextmanager
    def lock(self) -> Iterator[None]:
        make_passable_folder(self.folder)
        with _open_private(self.folder / "change.lock") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def program(self, name: str) -> Path:
        return self._programs / name

    def create(self) -> None:
        """Make the data folder under another name, so that a killed attempt leaves no half-made cluster."""
        self._check_reachable()
        initdb = self.program("initdb")
        draft = Path(tempfile.mkdtemp(prefix="unfinished-", dir=self.folder))
        self._give_to_server(draft)
        options = ["--encoding=UTF8", "--locale=C", "--auth-local=scram-sha-256", "--auth-host=reject"]
        self._run([initdb, f"--username={SUPERUSER}", "--data-checksums", *options], draft)
        secret = secrets.token_hex(32)
        self._write(draft / self.secret.name, secret)
        self._write(draft / "postgresql.conf", packaged("postgresql.conf"))
        single_user = [self.program("postgres"), "--single", "-c", "exit_on_error=on", "postgres"]
        self._run(single_user, draft, f"ALTER ROLE {SUPERUSER} PASSWORD '{secret}'\n")
        draft.rename(self.data)

    def remove_unfinished(self) -> None:
        for leftover in self.folder.glob("unfinished-*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def start_unless_alive(self) -> None:
        with self._life_lock() as lock:
            if lock is None:
                return
            self._check_reachable()
            # After a crash these name a process ID that another program may have by now.
            for stale in (self.data / "postmaster.pid", *self.data.glob(".s.PGSQL.*")):
                stale.unlink(missing_ok=True)
            self._control("start", *self._tcp_options(), pass_fds=[lock.fileno()])

    def open_port(self) -> int | None:
        return _number_in(self._open_port)

    def _tcp_options(self) -> list[str]:
        self._open_port.unlink(missing_ok=True)
        if not (port := _number_in(self.wanted_port)):
            return []
        if not is_free(port):  # the ledger must work all the same
            print(f"Note: Port {port} is taken, so PostgreSQL has no TCP port. See `hippo db port`.", file=sys.stderr)
            return []
        # The socket is named after the port. The link keeps every URL that was handed out working.
        if (socket_name := f".s.PGSQL.{port}") != SOCKET_NAME:
            (self.data / SOCKET_NAME).symlink_to(socket_name)
        self._write(self.data / "tcp_hba.conf", packaged("tcp_hba.conf"))
        self._open_port.write_text(str(port))
        return ["-o", f'-c listen_addresses={LOOPBACK} -c port={port} -c hba_file="$PGDATA/tcp_hba.conf"']

    def is_alive(self) -> bool:
        with self._life_lock() as lock:
            return lock is None

    def stop(self) -> None:
        self._control("stop", "--mode=fast")

    @contextmanager
    def _life_lock(self) -> Iterator[IO[str] | None]:
        """A lock that the server's processes inherit, or None while one lives. Unlike a PID, it can't go stale."""
        with _open_private(self.folder / "alive.lock") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield file

    def _control(self, *arguments: str, **options: Any) -> None:
        waiting = ["--silent", "--wait", f"--timeout={START_TIMEOUT_SECONDS}"]
        self._run([self.program("pg_ctl"), *arguments, *waiting], self.data, **options)

    def _run(self, command: list[Any], data: Path, stdin: str = "", **options: Any) -> None:
        """Run a program apart from the caller's terminal, pipes and environment, all of which the server outlives."""
        environment = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        with _open_private(self.log) as log:
            finished = subprocess.run(
                command,
                input=stdin.encode(),
                stdout=log if data == self.data else subprocess.DEVNULL,
                stderr=log,
                env={**environment, "PGDATA": str(data), "LC_ALL": "C"},
                start_new_session=True,
                **self._as_server,
                **options,
            )
        if finished.returncode:
            ending = " ".join(self.log.read_text(errors="replace").splitlines()[-5:])
            raise TransientError(f"The private PostgreSQL's {command[0].name} failed. {self.log} ends: {ending}")

    def _write(self, path: Path, text: str) -> None:
        path.unlink(missing_ok=True)
        with _open_private(path, "x") as file:
            self._give_to_server(file.fileno())
            file.write(text)
            file.flush()
            os.fsync(file.fileno())

    def _give_to_server(self, file: Path | int) -> None:
        if self._account:
            os.chown(file, self._account.pw_uid, self._account.pw_gid)

    def _check_reachable(self) -> None:
        if not self._account:
            return
        for folder in reversed(self.data.parents):
            if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', folder], **self._as_server).returncode:
                raise ConfigError(
                    f"PostgreSQL can't run as root, so it runs as {self._account.pw_name}, who may not enter {folder}. "
                    "Set HIPPO_HOME to a folder that others may pass through, such as /var/lib/hippo, "
                    "or set HIPPO_DATABASE_URL."
                )

    @cached_property
    def _programs(self) -> Path:
        major = int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None
        return binaries.find_or_install(self.folder, major, self._as_server)

    @cached_property
    def _account(self) -> pwd.struct_passwd | None:
        """The account that runs the server when Hippo is root, since PostgreSQL refuses to run as root."""
        if os.geteuid() != 0:
            return None
        with suppress(FileNotFoundError, KeyError):
            if owner := self.data.stat().st_uid:
                return pwd.getpwuid(owner)
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                return pwd.getpwnam(name)
        raise ConfigError("PostgreSQL can't run as root. Add a `postgres` account, or set HIPPO_DATABASE_URL.")

    @property
    def _as_server(self) -> dict[str, Any]:
        """Arguments for `subprocess.run`."""
        if not self._account:
            return {"cwd": "/"}
        return {"cwd": "/", "user": self._account.pw_uid, "group": self._account.pw_gid, "extra_groups": []}


def _number_in(path: Path) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        return int(path.read_text())
    return None


def _open_private(path: Path, mode: str = "a") -> IO[str]:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))
