"""The settings of a flow run. Database and AWS access may come from Prefect blocks; never from parameters."""

from typing import Any, TypeVar

from prefect.blocks.core import Block
from psycopg import ProgrammingError, pq
from psycopg.conninfo import make_conninfo
from pydantic import SecretStr

from flows.caller import current_caller, server_errors
from flows.settings import FlowSettings
from hippo.errors import ConfigError
from hippo.settings import Settings

B = TypeVar("B", bound=Block)
_ASYNCPG_NAMES = {"ssl": "sslmode", "timeout": "connect_timeout"}
_NOT_LIBPQ = {"autocommit", "prepare_threshold", "statement_cache_size", "prepared_statement_cache_size"}


def flow_settings() -> Settings:
    return with_blocks(current_caller().settings or Settings.load().confined())


def with_blocks(settings: Settings) -> Settings:
    named = FlowSettings.load()
    if named.database_block:
        settings = settings.model_copy(update={"database_url": _database_url(named.database_block)})
    if named.aws_block:
        settings = settings.model_copy(update={"s3_options": _s3_options(named.aws_block)})
    return settings


def load_connector(name: str) -> tuple[str, dict[str, Any] | None] | None:
    """The URL, with its password, and the `connect_args` of a `SqlAlchemyConnector` block, if there is one."""
    from prefect_sqlalchemy import ConnectionComponents, SqlAlchemyConnector

    block = _load(SqlAlchemyConnector, name)
    if block is None:
        return None
    url = block.connection_info
    text = url.create_url().render_as_string(hide_password=False) if isinstance(url, ConnectionComponents) else str(url)
    return text, block.connect_args


def _database_url(name: str) -> SecretStr:
    url, arguments = load_connector(name) or ("", None)
    scheme, _, address = url.partition("://")
    if not scheme.startswith("postgres"):
        raise ConfigError(f"HIPPO_DATABASE_BLOCK: Prefect has no PostgreSQL SqlAlchemyConnector block named {name}.")
    options = {_ASYNCPG_NAMES.get(key, key): value for key, value in (arguments or {}).items() if key not in _NOT_LIBPQ}
    # Ignoring an unknown argument could turn TLS off.
    if unknown := options.keys() - {option.keyword.decode() for option in pq.Conninfo.get_defaults()}:
        raise ConfigError(f"The block {name} has connect_args that libpq doesn't know: {', '.join(sorted(unknown))}.")
    try:
        return SecretStr(make_conninfo(f"postgresql://{address}", **options))
    except ProgrammingError:
        raise ConfigError(f"The URL in the block {name} has an option that libpq doesn't know.") from None


def _s3_options(name: str) -> dict[str, Any]:
    """Says how to get credentials, and holds no temporary ones: those would expire during a long step."""
    from prefect_aws import AwsCredentials

    block = _load(AwsCredentials, name)
    if block is None:
        raise ConfigError(f"HIPPO_AWS_BLOCK: Prefect has no AwsCredentials block named {name}.")
    session = block.model_dump(include={"aws_access_key_id", "aws_session_token", "profile_name", "region_name"})
    if block.aws_secret_access_key:
        session["aws_secret_access_key"] = block.aws_secret_access_key.get_secret_value()
    options = {"session": session, **block.aws_client_parameters.get_params_override()}
    if block.assume_role_arn:
        options["assume_role"] = {"RoleArn": block.assume_role_arn, **block.assume_role_kwargs.get_params_override()}
    return options


def _load(block_type: type[B], name: str) -> B | None:
    with server_errors():
        try:
            return block_type.load(name)  # type: ignore[return-value]
        except ValueError:
            return None
