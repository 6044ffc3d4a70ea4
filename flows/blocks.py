"""The settings of a flow run. Database and AWS access may come from Prefect blocks; never from parameters."""

from typing import Any, TypeVar

from prefect.blocks.core import Block
from pydantic import SecretStr

from flows.caller import current_caller, server_errors
from flows.settings import FlowSettings
from hippo.errors import ConfigError
from hippo.settings import Settings

B = TypeVar("B", bound=Block)


def flow_settings() -> Settings:
    settings = current_caller().settings or Settings.load().confined()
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
    url, _ = load_connector(name) or ("", None)
    scheme, _, address = url.partition("://")
    if not scheme.startswith("postgres"):
        raise ConfigError(f"HIPPO_DATABASE_BLOCK: Prefect has no PostgreSQL SqlAlchemyConnector block named {name}.")
    return SecretStr(f"postgresql://{address}")


def _s3_options(name: str) -> dict[str, Any]:
    from prefect_aws import AwsCredentials

    block = _load(AwsCredentials, name)
    if block is None:
        raise ConfigError(f"HIPPO_AWS_BLOCK: Prefect has no AwsCredentials block named {name}.")
    session = block.get_boto3_session()
    options = {"region_name": session.region_name, **block.aws_client_parameters.get_params_override()}
    if credentials := session.get_credentials():
        keys = credentials.get_frozen_credentials()
        options |= {
            "aws_access_key_id": keys.access_key,
            "aws_secret_access_key": keys.secret_key,
            "aws_session_token": keys.token,
        }
    return options


def _load(block_type: type[B], name: str) -> B | None:
    with server_errors():
        try:
            return block_type.load(name)  # type: ignore[return-value]
        except ValueError:
            return None
