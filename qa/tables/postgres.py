"""A table on PostgreSQL."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg
from psycopg import errors

from hippo.db.connection import REFUSALS, TRANSIENT_STATES
from hippo.errors import ConfigError, HippoError, TransientError
from qa.connections import Connection
from qa.sql import quote
from qa.tables.base import Table, missing_table, unreadable_table

_LONGEST_NAME = 63


@contextmanager
def open_postgres(connection: Connection, path: list[str]) -> Iterator[Table]:
    name = ".".join(path)
    if len(path[-2]) > _LONGEST_NAME:
        raise ConfigError(f"PostgreSQL would cut the schema of {name} to {_LONGEST_NAME} characters. Shorten it.")
    options = {"connect_timeout": 15, "application_name": "hippo-qa", "client_encoding": "utf8", **connection.options}
    try:
        with closing(psycopg.connect(prepare_threshold=None, **options)) as db:
            if len(path) == 3 and path[0] != db.info.dbname:
                raise missing_table(name, f" The connection is to {db.info.dbname}: leave out the catalog.")
            db.read_only, db.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            yield Table(name, ".".join(map(quote, path)), "postgresql", psycopg.RawCursor(db).execute)
    except psycopg.Error as error:
        raise _failure(error, connection, name) from None


def _failure(error: psycopg.Error, connection: Connection, table: str) -> HippoError:
    server, cause = f"PostgreSQL ({connection.name})", type(error).__name__
    if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
        return missing_table(table)
    if isinstance(error, psycopg.DataError | errors.CannotCoerce | errors.UndefinedFunction):
        return unreadable_table(table, cause)
    refusal = next((reason for text, reason in REFUSALS.items() if re.search(text, str(error))), None)
    lost = isinstance(error, psycopg.OperationalError) and not error.sqlstate and not refusal
    if lost or (error.sqlstate or "").startswith(TRANSIENT_STATES):
        return TransientError(f"{server} failed or doesn't answer ({cause}). Check that it is up, then run again.")
    return ConfigError(f"{server} refused to read {table}: {refusal or cause}. Check the connection and its rights.")
