"""A table on Trino."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import requests
import trino
from trino.exceptions import HttpError, TrinoAuthError, TrinoConnectionError, TrinoQueryError

from hippo.errors import ConfigError, HippoError, TransientError
from qa.connections import Connection
from qa.sql import quote
from qa.tables.base import Table, missing_table, unreadable_table

_MISSING = {"TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND"}
_UNREADABLE = {
    *("INVALID_CAST_ARGUMENT", "TYPE_MISMATCH", "NOT_SUPPORTED", "INVALID_VIEW", "VIEW_IS_STALE"),
    *("HIVE_BAD_DATA", "HIVE_PARTITION_SCHEMA_MISMATCH", "HIVE_UNSUPPORTED_FORMAT", "ICEBERG_BAD_DATA"),
}
_CLUSTER_BUSY = {"SERVER_STARTING_UP", "NO_NODES_AVAILABLE", "QUERY_QUEUE_FULL", "CLUSTER_OUT_OF_MEMORY"}
_QUERY_LOST, _TRY_LATER = ("error 404", "error 410"), ("error 408", "error 429")


class TrinoTable(Table):
    engine = "trino"

    def __init__(self, cursor: Any, path: list[str]) -> None:
        super().__init__(".".join(path), ".".join(map(quote, path)))
        self._cursor = cursor

    def execute(self, sql: str) -> Any:
        return self._cursor.execute(sql)

    def _read_only(self, sql: str) -> list[Sequence[Any]]:
        return self.execute(sql).fetchall()  # Trino takes one statement at a time, and a SELECT can't write

    def _fault_of_the_query(self, error: Exception) -> tuple[str, str] | None:
        if isinstance(error, TrinoQueryError) and not _is_passing(error):
            return str(error.error_name), error.message
        return None


@contextmanager
def open_trino(connection: Connection, path: list[str]) -> Iterator[Table]:
    name = ".".join(path)
    try:
        with trino.dbapi.connect(**{"user": "hippo", **connection.options, "source": "hippo-qa"}) as db:
            cursor = db.cursor()
            try:
                yield TrinoTable(cursor, path)
            finally:
                # An interrupted query would hold the cluster until Trino gives up on its client.
                with suppress(Exception):
                    cursor.cancel()
    except TrinoQueryError as error:
        raise _query_failure(error, connection, name) from None
    except (HttpError, TrinoAuthError, TrinoConnectionError, OSError) as error:
        raise _request_failure(error, connection) from None


def _is_passing(error: TrinoQueryError) -> bool:
    return error.error_name in _CLUSTER_BUSY or error.error_type in ("EXTERNAL", "INTERNAL_ERROR")


def _query_failure(error: TrinoQueryError, connection: Connection, table: str) -> HippoError:
    cause = f"{error.error_name}, query {error.query_id}"
    if error.error_name in _MISSING:
        return missing_table(table, f" Trino says {error.error_name}: check the schema name, version and sub-version.")
    if error.error_name in _UNREADABLE:
        return unreadable_table(table, cause)
    if _is_passing(error):
        return TransientError(f"Trino ({connection.name}) couldn't finish a query ({cause}). Run it again.")
    return ConfigError(f"Trino ({connection.name}) refused a query on {table} ({cause}). Check its rights and limits.")


def _request_failure(error: Exception, connection: Connection) -> HippoError:
    server = f"Trino ({connection.name})"
    if isinstance(error.__context__, requests.exceptions.SSLError) or type(error) is OSError:
        return ConfigError(f"TLS to {server} failed. Check that it serves HTTPS, and the connection's certificates.")
    status = str(error).partition(":")[0]  # the client gives the HTTP status only as text: "error 401: ..."
    if isinstance(error, TrinoAuthError) or status in ("error 401", "error 403"):
        return ConfigError(f"{server} refused the login. Check its address and credentials, which need HTTPS.")
    if status in _QUERY_LOST:
        return TransientError(f"{server} doesn't know the query ({status}), as after a restart. Check its address too.")
    if status.startswith("error 4") and status not in _TRY_LATER:
        return ConfigError(f"{server} refused the request ({status}). Check the connection's address and options.")
    return TransientError(f"{server} doesn't answer ({type(error).__name__}). Check its address, then run again.")
