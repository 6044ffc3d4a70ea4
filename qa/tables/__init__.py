"""The table under test, on one of three engines. Drivers are imported when used: each is slow to load."""

from contextlib import AbstractContextManager

from hippo.errors import ConfigError
from hippo.settings import Settings
from qa.config import load_config
from qa.connections import find_connection
from qa.request import QaRequest
from qa.tables.base import Table
from qa.wording import listed


def located(settings: Settings, request: QaRequest) -> QaRequest:
    """The request with its Parquet folder as an absolute path, so that every spelling of it is the same build."""
    if not request.parquet_dir:
        return request
    from qa.tables.parquet import confine

    return request.model_copy(update={"parquet_dir": str(confine(request.parquet_dir, settings.input_dir))})


def with_its_month(settings: Settings, request: QaRequest) -> QaRequest:
    """For a request that names no sub-version: that of its folder's tables, if they all have the same."""
    if not request.parquet_dir:
        return request
    from qa.tables.parquet import months_in

    config = load_config()
    patterns = [config.table_pattern(name).replace("{version}", request.version) for name in config.checkpoint_names]
    months = months_in(request.parquet_dir, patterns, settings.input_dir)
    if len(months) > 1:
        raise ConfigError(f"{request.parquet_dir} holds several months: {listed(months)}. Pass --sub-version.")
    return QaRequest.parse(**request.model_dump() | {"sub_version": months[0]}) if months else request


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
