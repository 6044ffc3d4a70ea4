"""Transactions that behave the same on any server, and PostgreSQL's failures as Hippo's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from pydantic import SecretStr

from hippo.db import cluster, idle
from hippo.db.binaries import OLDEST_MAJOR
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, HippoError, TransientError, unexpected
from hippo.settings import Settings

Role = Literal["owner", "writer", "reader"]
SQL = Statements(__file__)

# Connection, rollback, resources, operator intervention, system error; lock not available, read-only standby.
TRANSIENT_STATES = ("08", "40", "53", "57", "58", "55P03", "25006")
_SERVER_LIMITS = {
    "25P03": "idle_in_transaction_session_timeout",
    "25P04": "transaction_timeout",
    "53400": "temp_file_limit",
}
# If the server stops answering, as in a failover, the connection fails within two minutes.
CONNECTION_DEFAULTS = {
    "connect_timeout": 15,
    "application_name": "hippo",
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 120_000,
}
_INSUFFICIENT_PRIVILEGE = "42501"
_NO_SUCH_DATABASE = "the database doesn't exist"
# libpq gives a refused connection no SQLSTATE, and its text may quote part of a mistyped password.
REFUSALS = {
    r'database ".*" does not exist|no such database': _NO_SUCH_DATABASE,
    r'authentication failed|no password supplied|role ".*" (does not exist|is not permitted)': "the login was refused",
    r"pg_hba\.conf|permission denied for database": "the server doesn't admit this user",
    r"certificate|does not support SSL|invalid .* value": "its TLS settings or options don't fit the server",
}


def database_url(settings: Settings, role: Role) -> str:
    variable, given = _url_setting(settings, role)
    if not (settings.database_url and given):
        return cluster.ensure_running(settings).url(role)
    url = re.sub(r"^postgresql\+\w+:", "postgresql:", given.get_secret_value())
    try:
        conninfo_to_dict(url)
    except psycopg.Error:
        raise ConfigError(
            f"{variable} can't be parsed. Write postgresql://user:password@host:port/database, "
            "with special characters percent-encoded."
        ) from None
    return url


def _url_setting(settings: Settings, role: Role) -> tuple[str, SecretStr | None]:
    """The variable that holds the role's URL, and its value."""
    if role == "owner" and settings.migration_url:
        return "HIPPO_MIGRATION_URL", settings.migration_url
    if role == "reader" and settings.reader_url:
        return "HIPPO_READER_URL", settings.reader_url
    return "HIPPO_DATABASE_URL", settings.database_url


@contextmanager
def transaction(
    settings: Settings, role: Role = "writer", revision: int | None = None, snapshot: bool = False
) -> Iterator[Connection]:
    """One transaction on a connection of its own. The views show `revision`, by default the latest.

    The session may serve another transaction next, here or behind PgBouncer, so leave nothing in it: use SET LOCAL,
    ON COMMIT DROP and transaction-level locks.
    """
    try:
        with _connection(settings, role) as db:
            db.isolation_level = psycopg.IsolationLevel["REPEATABLE_READ" if snapshot else "READ_COMMITTED"]
            SQL.run(db, "pin_settings", revision=str(revision or ""), lock_timeout=f"{settings.lock_timeout_seconds}s")
            yield db
            db.commit()
    except psycopg.Error as error:
        raise _translate(error) from None


@contextmanager
def _connection(settings: Settings, role: Role) -> Iterator[Connection]:
    """A connection is reused only after a transaction that succeeded."""
    url = database_url(settings, role)
    db = idle.take(url) or _connect(settings, role, url)
    try:
        if db.info.server_version < OLDEST_MAJOR * 10_000:
            raise ConfigError(f"Hippo needs PostgreSQL {OLDEST_MAJOR} or later. Point HIPPO_DATABASE_URL at one.")
        yield db
    except BaseException:
        db.close()
        raise
    idle.keep(url, db)


def _connect(settings: Settings, role: Role, url: str, *, create: bool = True) -> Connection:
    options = CONNECTION_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    try:
        return psycopg.connect(row_factory=dict_row, prepare_threshold=None, **options)  # type: ignore[arg-type]
    except psycopg.OperationalError as error:
        refusal = next((cause for text, cause in REFUSALS.items() if re.search(text, str(error))), None)
    if refusal == _NO_SUCH_DATABASE and create and not settings.database_url:
        cluster.ensure_running(settings).ensure_database()
        return _connect(settings, role, url, create=False)
    variable = _url_setting(settings, role)[0]
    if refusal:
        raise ConfigError(f"Can't connect to PostgreSQL as the {role}: {refusal}. Check {variable}.")
    raise TransientError(f"Can't reach PostgreSQL. Check that it is up and {variable} is right, then try again.")


def server_limit(error: psycopg.Error) -> str | None:
    """The setting that stopped a statement, and would stop it again."""
    # A statement that a person cancelled has the same SQLSTATE.
    timed_out = error.sqlstate == "57014" and "statement timeout" in str(error)
    return "statement_timeout" if timed_out else _SERVER_LIMITS.get(error.sqlstate or "")


def _translate(error: psycopg.Error) -> HippoError:
    """PostgreSQL's own message may quote a record's values, so only the SQLSTATE is passed on."""
    state = error.sqlstate
    cause = f"{type(error).__name__}, SQLSTATE {state}" if state else "connection lost"
    if limit := server_limit(error):
        return ConfigError(
            f"PostgreSQL stopped the work at its {limit}. Nothing is lost. "
            f"Have that raised for Hippo's role (ALTER ROLE ... SET {limit}), then run the command again."
        )
    if state.startswith(TRANSIENT_STATES) if state else isinstance(error, psycopg.OperationalError):
        return TransientError(f"PostgreSQL failed ({cause}). Nothing is lost; run the command again.")
    if state == _INSUFFICIENT_PRIVILEGE:
        return ConfigError(f"The database role lacks a right ({cause}). `hippo db grants` prints what each role needs.")
    return unexpected(error)
