"""The table under test, on one of three engines. Drivers are imported when used: each is slow to load."""

from contextlib import AbstractContextManager

from hippo.settings import Settings
from qa.connections import find_connection
from qa.request import QaRequest
from qa.tables.base import Table


def located(settings: Settings, request: QaRequest) -> QaRequest:
    """The request with its Parquet folder as an absolute path, so that every spelling of it is the same build."""
    if not request.parquet_dir:
        return request
    from qa.tables.parquet import confine

    return request.model_copy(update={"parquet_dir": str(confine(request.parquet_dir, settings.input_dir))})


def open_table(settings: Settings, request: QaRequest, checkpoint: str) -> AbstractContextManager[Table]:
    name = request.table_name(checkpoint)
    if request.parquet_dir:
        from qa.tables.parquet import open_parquet

        return open_parquet(request.parquet_dir, name, settings.input_dir)
    connection = find_connection(request.db_conn_name)
    path = [*f"{request.schema_name}{request.version}".split("."), name]
    if connection.engine == "trino":
        from qa.tables.trino import open_trino

        return open_trino(connection, path)
    from qa.tables.postgres import open_postgres

    return open_postgres(connection, path)
