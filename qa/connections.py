"""A connection's name to its driver's arguments. Credentials stay out of parameters, logs and errors."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from hippo.errors import ConfigError


@dataclass(frozen=True)
class Connection:
    name: str
    engine: Literal["trino", "postgresql"]
    options: dict[str, Any] = field(repr=False)


Lookup = Callable[[str], Connection | None]
_lookups: ContextVar[tuple[Lookup, ...]] = ContextVar("connection_lookups", default=())


@contextmanager
def connections_from(lookup: Lookup) -> Iterator[None]:
    """Let an orchestrator offer its connections. The environment comes first, then the innermost lookup."""
    token = _lookups.set((lookup, *_lookups.get()))
    try:
        yield
    finally:
        _lookups.reset(token)


def find_connection(name: str) -> Connection:
    variable = f"HIPPO_CONN_{re.sub(r'[.-]', '_', name).upper()}"
    if url := os.environ.get(variable):
        return from_url(name, url)
    for lookup in _lookups.get():
        if connection := lookup(name):
            return connection
    raise ConfigError(
        f"No connection is named {name}. Set {variable} to a URL such as trino://user@host:8080, save a Prefect "
        "SqlAlchemyConnector block or an Airflow connection of that name, or pass --parquet-dir."
    )


def from_url(name: str, url: str, connect_args: dict[str, Any] | None = None) -> Connection:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError
    from trino.sqlalchemy.dialect import TrinoDialect

    try:
        parsed = make_url(url)
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            options = parsed.translate_connect_args(username="user", database="dbname") | dict(parsed.query)
            return Connection(name, "postgresql", options | (connect_args or {}))
        if parsed.get_backend_name() == "trino" and parsed.host:
            options = dict(TrinoDialect().create_connect_args(parsed)[1])
            # Trino's URLs can't ask for TLS on a port but 443, and it takes credentials over nothing else.
            needs_tls = "verify" in options or ("auth" in options and not options.get("allow_insecure_auth"))
            options["http_scheme"] = parsed.query.get("http_scheme", "https" if needs_tls else None)
            return Connection(name, "trino", options | (connect_args or {}))
    except (ArgumentError, ValueError):
        pass  # its text would quote the URL
    raise ConfigError(f"The connection {name} must be a SQLAlchemy URL: trino://user@host:port or postgresql://...")
