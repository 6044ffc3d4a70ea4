"""The private PostgreSQL under `HIPPO_HOME`, used when there is no `HIPPO_DATABASE_URL`."""

import hmac
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import psycopg
from psycopg import pq, sql

from hippo.db.server import LOOPBACK, SOCKET_NAME, START_TIMEOUT_SECONDS, SUPERUSER, Server, is_free, packaged
from hippo.errors import ConfigError, TransientError, file_errors
from hippo.settings import Settings

Role = Literal["owner", "writer", "reader", "analyst", "admin"]
DATABASE = "hippo"
_SETUP_VERSION = "2"  # raise it with each change to the roles, so that running clusters are set up again
_LONGEST_SOCKET_PATH = 103  # on macOS; Linux allows 107


class Cluster:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._secret = server.secret.read_text()
        self._host = self._socket_folder()

    def url(self, role: Role, database: str = DATABASE) -> str:
        return self._url(f"hippo_{role}", database)

    @property
    def tcp_port(self) -> int | None:
        return self._server.open_port()

    def url_for_tools(self, role: Role) -> str:
        """Over TCP, where that is on and admits the role."""
        if role not in ("reader", "analyst") or not self.tcp_port:
            return self.url(role)
        return f"postgresql://hippo_{role}:{self._password(f'hippo_{role}')}@{LOOPBACK}:{self.tcp_port}/{DATABASE}"

    def ensure_database(self, name: str = DATABASE) -> None:
        """Create an empty database for a ledger, unless it exists."""
        with file_errors(), self._server.lock():
            self._ensure_ledger_database(name)

    def service_database(self, name: str) -> str:
        """The URL of a database that belongs to a role of the same name, which can reach no other."""
        with file_errors(), self._server.lock():
            self._ensure_role(name)
            self._ensure_database(name, owner=name)
        return self._url(name, name)

    def overwrite_log(self) -> None:
        """The write-ahead log's files are reused, not emptied. Ending one early fills the rest of it with zeros."""
        with self._superuser() as connection:
            connection.execute("SELECT pg_switch_wal()")
            connection.execute("CHECKPOINT")
            for _ in connection.execute("SELECT FROM pg_ls_waldir()").fetchall():
                connection.execute("SELECT pg_logical_emit_message(false, 'hippo', ''), pg_switch_wal()")
            connection.execute("CHECKPOINT")

    def ping(self) -> int:
        return pq.PGconn.ping(f"host={self._host} port=5432 user={SUPERUSER} connect_timeout=10".encode())

    def start(self) -> None:
        """Start the server and set it up. Every step can be repeated, so the next call completes a killed one."""
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        # A server that is recovering or shutting down is alive, and accepts nobody.
        while (answer := self.ping()) != pq.Ping.OK:
            if time.monotonic() > deadline:
                raise TransientError(
                    f"The private PostgreSQL doesn't answer. See {self._server.log}, run `hippo down` and try again."
                )
            if answer != pq.Ping.REJECT:
                self._server.start_unless_alive()
            time.sleep(0.02)
        for role in ("hippo_owner", "hippo_writer", "hippo_reader", "hippo_analyst"):
            self._ensure_role(role)
        with self._superuser() as connection:
            connection.execute(packaged("roles.sql"))
        self._ensure_ledger_database(DATABASE)
        with self._superuser(DATABASE) as connection:  # the database may be older than the role
            connection.execute(packaged("analyst.sql"))

    def stop(self) -> None:
        if self._server.is_alive() or self.ping() != pq.Ping.NO_RESPONSE:
            self._server.stop()
        if self._host != self._server.data:
            self._host.unlink()

    def _ensure_role(self, name: str) -> None:
        with self._superuser() as connection:
            role = sql.Identifier(name)
            with suppress(psycopg.errors.DuplicateObject):
                connection.execute(sql.SQL("CREATE ROLE {} LOGIN").format(role))
            connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(role, self._password(name)))

    def _ensure_ledger_database(self, name: str) -> None:
        self._ensure_database(
            name, owner="hippo_owner", set_up=packaged("ledger_database.sql") + packaged("analyst.sql")
        )

    def _ensure_database(self, name: str, owner: str, set_up: str = "") -> None:
        """The database gets its name last, so nobody meets it without its privileges."""
        with self._superuser() as connection:
            # The server may still be running the statement of a caller that was killed.
            connection.execute("SELECT pg_advisory_lock(0)")
            if connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                return
            connection.execute("DROP DATABASE IF EXISTS unfinished WITH (FORCE)")
            connection.execute(sql.SQL("CREATE DATABASE unfinished OWNER {}").format(sql.Identifier(owner)))
            connection.execute("REVOKE ALL ON DATABASE unfinished FROM PUBLIC")
            with self._superuser("unfinished") as inside:
                inside.execute(set_up)
            connection.execute(sql.SQL("ALTER DATABASE unfinished RENAME TO {}").format(sql.Identifier(name)))

    @contextmanager
    def _superuser(self, database: str = "postgres") -> Iterator[psycopg.Connection]:
        try:
            with psycopg.connect(self.url("admin", database), autocommit=True, options="") as connection:
                yield connection
        except psycopg.OperationalError as error:
            raise TransientError(
                f"Couldn't set up the private PostgreSQL: {error}. See {self._server.log}, then try again."
            ) from None

    def _url(self, role: str, database: str) -> str:
        return f"postgresql://{role}:{self._password(role)}@/{database}?host={self._host}&port=5432"

    def _password(self, role: str) -> str:
        return self._secret if role == SUPERUSER else self._derive(f"password of {role}")

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._secret.encode(), purpose.encode(), "sha256").hexdigest()[:32]

    def _socket_folder(self) -> Path:
        """The data folder, or a link to it where its path is too long for a socket or would need quoting in a URL."""
        data = self._server.data
        if re.fullmatch(r"[\w./-]+", str(data), re.ASCII) and len(f"{data}/{SOCKET_NAME}") <= _LONGEST_SOCKET_PATH:
            return data
        link = Path("/tmp", "hippo-" + self._derive(f"link of {os.geteuid()} to {data!r}"))
        with suppress(FileExistsError):
            link.symlink_to(data)
        if link.lstat().st_uid != os.geteuid():
            raise ConfigError(f"{link} belongs to another user. Have it removed, or use a shorter HIPPO_HOME.")
        return link


def ensure_running(settings: Settings) -> Cluster:
    """The cluster, created and started if need be. Any number of processes may call this at once."""
    server = Server(settings.home)
    with file_errors():
        if cluster := _ready(server):
            return cluster
        with server.lock():
            if cluster := _ready(server):
                return cluster
            server.ready.unlink(missing_ok=True)
            server.remove_unfinished()
            if not server.data.exists():
                server.create()
            cluster = Cluster(server)
            cluster.start()
            server.ready.write_text(_SETUP_VERSION)
            return cluster


def is_running(settings: Settings) -> bool:
    with file_errors():
        return _ready(Server(settings.home), set_up=None) is not None


def stop(settings: Settings) -> None:
    server = Server(settings.home)
    with file_errors():
        if not server.data.exists():
            return
        with server.lock():
            Cluster(server).stop()


def set_tcp_port(settings: Settings, port: int | None) -> None:
    """Listen on a loopback port from now on, or on none. A change restarts the server."""
    cluster, server = ensure_running(settings), Server(settings.home)
    with file_errors(), server.lock():
        if port and port != cluster.tcp_port and not is_free(port):
            raise ConfigError(f"Port {port} is taken. Choose another.")
        server.wanted_port.write_text(str(port or ""))
        if port != cluster.tcp_port:
            server.stop()
            cluster.start()


def program(settings: Settings, name: str) -> Path:
    """The path of one of PostgreSQL's programs, such as psql."""
    server = Server(settings.home)
    with file_errors(), server.lock():
        return server.program(name)


def _ready(server: Server, set_up: str | None = _SETUP_VERSION) -> Cluster | None:
    with suppress(FileNotFoundError):
        if set_up in (None, server.ready.read_text()) and (cluster := Cluster(server)).ping() == pq.Ping.OK:
            return cluster
    return None
