"""An Airflow connection as a QA connection. It reads the same extras as Airflow's Trino and Postgres hooks."""

from pathlib import Path
from typing import Any

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException
from pydantic import TypeAdapter, ValidationError

from hippo.errors import ConfigError
from qa.connections import Connection

_POSTGRES_PORT = 5432
_TRINO_OPTIONS = ("catalog", "session_properties", "client_tags", "timezone", "roles", "extra_credential")


class TrinoHook(BaseHook):
    """Airflow wants a hook behind each type that `qa_provider` offers. QA itself connects without one."""

    conn_type, hook_name, conn_name_attr, default_conn_name = "trino", "Trino", "conn_id", "trino_default"


class PostgresHook(BaseHook):
    conn_type, hook_name, conn_name_attr, default_conn_name = "postgres", "Postgres", "conn_id", "postgres_default"


def airflow_connection(name: str) -> Connection | None:
    try:
        stored = BaseHook.get_connection(name)
    except AirflowNotFoundException:
        return None
    extra = stored.extra_dejson
    address = {"host": stored.host, "port": stored.port, "user": stored.login}
    engine = stored.conn_type
    if engine in ("generic", None, ""):
        engine = extra.get("engine") or ("postgres" if stored.port == _POSTGRES_PORT else "trino")
    if engine == "trino" and stored.host:
        options = address | _trino_options(name, stored.login, stored.password, extra)
        return Connection(name, "trino", _given(options))
    if engine in ("postgres", "postgresql"):
        options = address | {"password": stored.password, "dbname": stored.schema} | _libpq_options(name, extra)
        return Connection(name, "postgresql", _given(options))
    raise ConfigError(
        f"The Airflow connection {name} must have a host, and the type trino or postgres. "
        'A Generic one can say which in its extras: {"engine": "postgres"}.'
    )


def _trino_options(name: str, login: str | None, password: str | None, extra: dict[str, Any]) -> dict[str, Any]:
    auth = _trino_auth(name, login, password, extra)
    return {option: extra.get(option) for option in _TRINO_OPTIONS} | {
        "auth": auth,
        "http_scheme": extra.get("protocol") or ("https" if auth else None),
        "verify": _flag_or_path(extra.get("verify", True)),
    }


def _trino_auth(name: str, login: str | None, password: str | None, extra: dict[str, Any]) -> Any:
    from trino import auth

    try:
        match extra.get("auth"):
            case None | "":
                return auth.BasicAuthentication(login or "", password) if password else None
            case "jwt":
                return auth.JWTAuthentication(extra.get("jwt__token") or Path(extra["jwt__file"]).read_text().strip())
            case "certs":
                return auth.CertificateAuthentication(extra["certs__client_cert_path"], extra["certs__client_key_path"])
            case "kerberos":
                prefixed = {key: value for key, value in extra.items() if key.startswith("kerberos__")}
                options = {key.removeprefix("kerberos__"): _flag_or_path(value) for key, value in prefixed.items()}
                return auth.KerberosAuthentication(**options)
    except KeyError as missing:
        raise ConfigError(f"The Airflow connection {name} needs {missing} among its extras.") from None
    raise ConfigError(f"The `auth` of the Airflow connection {name} must be jwt, certs or kerberos, or be left out.")


def _libpq_options(name: str, extra: dict[str, Any]) -> dict[str, Any]:
    from psycopg import pq

    if _flag_or_path(extra.get("iam", False)):
        raise ConfigError(f"The Airflow connection {name} uses IAM tokens, which QA can't fetch. Give it a password.")
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    return {option: value for option, value in extra.items() if option in known}


def _flag_or_path(value: Any) -> Any:
    """In a connection written as a URI, `verify=false` arrives as text."""
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        return value


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {option: value for option, value in options.items() if value not in (None, "")}
