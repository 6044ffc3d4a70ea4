"""A table on PostgreSQL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.rows import tuple_row

from hippo.db.connection import CONNECTION_DEFAULTS, REFUSALS, TRANSIENT_STATES, server_limit
from hippo.errors import ConfigError, HippoError, TransientError
from qa.connections import Connection
from qa.sql import quote
from qa.tables.base import Table, missing_table, unreadable_table

_LONGEST_NAME = 63


class PostgresTable(Table):
    """On a connection whose transaction is read-only."""

    engine = "postgresql"

    def __init__(self, db: psycopg.Connection[Any], path: list[str]) -> None:
        super().__init__(".".join(path), ".".join(map(quote, path)))
        self._db = db

    def execute(self, sql: str) -> Any:
        return self._db.cursor(row_factory=tuple_row).execute(sql)

    def _type_name(self, described: Any) -> str:
        return described.type_display

    def _read_only(self, sql: str) -> list[Sequence[Any]]:
        # Streaming takes the protocol that allows one statement, so no COMMIT can end the read-only transaction.
        with self._db.transaction(force_rollback=True):
            return list(self._db.cursor(row_factory=tuple_row).stream(sql))

    def _fault_of_the_query(self, error: Exception) -> tuple[str, str] | None:
        if not isinstance(error, psycopg.Error) or not error.sqlstate:
            return None
        wrote = isinstance(error, errors.ReadOnlySqlTransaction)
        if error.sqlstate.startswith(TRANSIENT_STATES) and not (wrote or server_limit(error)):
            return None
        return type(error).__name__, f"{error.diag.message_primary}. {error.diag.message_hint or ''}"


@contextmanager
def open_postgres(connection: Connection, path: list[str]) -> Iterator[Table]:
    name = ".".join(path)
    if max(map(len, path[-2:])) > _LONGEST_NAME:
        raise ConfigError(f"PostgreSQL would cut a part of {name} to {_LONGEST_NAME} characters. Shorten it.")
    options = {**CONNECTION_DEFAULTS, "application_name": "hippo-qa", "client_encoding": "utf8", **connection.options}
    try:
        with closing(psycopg.connect(prepare_threshold=None, **options)) as db:
            if len(path) == 3 and path[0] != db.info.dbname:
                raise missing_table(name, f" The connection is to {db.info.dbname}: leave out the catalog.")
            db.read_only, db.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            yield PostgresTable(db, path)
    except psycopg.Error as error:
        raise _failure(error, connection, name) from None


def _failure(error: psycopg.Error, connection: Connection, table: str) -> HippoError:
    server, cause = f"PostgreSQL ({connection.name})", type(error).__name__
    if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
        return missing_table(table)
    if isinstance(error, psycopg.DataError | errors.CannotCoerce | errors.UndefinedFunction):
        return unreadable_table(table, cause)
    if limit := server_limit(error):
        return ConfigError(f"{server} stopped a query on {table} at its {limit}. Have that raised for this role.")
    refusal = next((reason for text, reason in REFUSALS.items() if re.search(text, str(error))), None)
    lost = isinstance(error, psycopg.OperationalError) and not error.sqlstate and not refusal
    if lost or (error.sqlstate or "").startswith(TRANSIENT_STATES):
        return TransientError(f"{server} failed or doesn't answer ({cause}). Check that it is up, then run again.")
    return ConfigError(f"{server} refused to read {table}: {refusal or cause}. Check the connection and its rights.")
