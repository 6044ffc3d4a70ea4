"""Bring the schema up to date. A new database gets `schema.sql`, and an older one is converted in one transaction."""

from pathlib import Path
from typing import Literal

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from hippo.db import cluster
from hippo.db.connection import Role, database_url, transaction
from hippo.db.exclusive import exclusive_transaction
from hippo.db.server import packaged
from hippo.db.statements import Connection, Statements
from hippo.db.tables import DERIVED
from hippo.errors import ConfigError
from hippo.settings import Settings

SQL = Statements(__file__)
SCHEMA_VERSION = 10
_OLDEST_CONVERTED = 9
_ANALYST_PART = "-- Part 3, for analysts: as an administrator, in that database.\nCREATE ROLE hippo_analyst LOGIN;\n"
_RANGED = sql.SQL(", ").join(sql.SQL(table.name) for table in DERIVED if table.ranged)


def ensure_schema(settings: Settings) -> None:
    with transaction(settings) as db:
        current = _version(db) == SCHEMA_VERSION
    if not current:
        migrate(settings)


def ready_url(settings: Settings, role: Role | Literal["analyst"]) -> str:
    """A URL to hand to another program."""
    if role == "reader" and not settings.has_reader:
        raise ConfigError(
            "There is no read-only login, and the writer's is no substitute. Set HIPPO_READER_URL; "
            "`hippo db grants` prints the SQL for the role."
        )
    ensure_schema(settings)
    if not settings.database_url:
        return cluster.ensure_running(settings).url_for_tools(role)
    if role == "analyst":
        raise ConfigError("On your own server, its administrator makes this login: see part 3 of `hippo db grants`.")
    return database_url(settings, role)


def migrate(settings: Settings) -> list[str]:
    """Apply what is pending, grant the other roles their rights, and return the names applied."""
    with exclusive_transaction(settings, _is_due) as db:
        applied = _update_schema(db, settings)
        owner = db.info.user
        writer, reader = _user(settings, "writer") or owner, _user(settings, "reader") or owner
        if writer != owner:
            SQL.run(db, "grant_writer", writer=sql.Identifier(writer), ranged=_RANGED)
        if reader not in (owner, writer):
            SQL.run(db, "grant_reader", reader=sql.Identifier(reader))
    return applied


def _update_schema(db: Connection, settings: Settings) -> list[str]:
    if (version := _version(db)) == SCHEMA_VERSION:
        return []
    if 0 < version < _OLDEST_CONVERTED:
        raise ConfigError(
            f"The database has schema version {version}, and Hippo converts none before {_OLDEST_CONVERTED}. Run "
            "`hippo rebuild` on an empty database, which restores the ledger from its retained store."
        )
    if version:
        from hippo.ledger import upgrade  # it replays the ledger, which is built on this package

        upgrade.set_aside_schema_9(db)
    db.execute(Path(__file__).with_name("schema.sql").read_bytes())
    SQL.run(db, "record", version=SCHEMA_VERSION)
    if version:
        with settings.retained_store().scratch() as scratch:
            upgrade.convert_schema_9(db, scratch)
    return [f"schema {SCHEMA_VERSION}"]


def grants_script(database: str) -> str:
    """SQL with which an administrator sets up the roles on an existing server."""
    names = {role: sql.Identifier(f"hippo_{role}") for role in ("owner", "writer", "reader")}
    parts = ("create_roles", "grant_writer", "grant_reader")
    script = "".join(
        SQL.compose(part, database=sql.Identifier(database), ranged=_RANGED, **names).as_string() for part in parts
    )
    return f"{script}\n{_ANALYST_PART}{packaged('analyst.sql')}"


def _is_due(db: Connection) -> bool:
    _check_server(db)
    SQL.run(db, "lock")
    return _version(db) < SCHEMA_VERSION


def _version(db: Connection) -> int:
    """Zero also for a role that hasn't been granted its rights yet."""
    version = SQL.one(db, "version")["version"] if SQL.first(db, "readable") else 0
    if version > SCHEMA_VERSION:
        raise ConfigError(
            f"The database has schema version {version}; this Hippo knows {SCHEMA_VERSION}. Upgrade hippo-pipeline."
        )
    return version


def _check_server(db: Connection) -> None:
    if db.info.parameter_status("server_encoding") != "UTF8":
        raise ConfigError("The database's encoding is not UTF8. Create one with ENCODING 'UTF8' TEMPLATE template0.")


def _user(settings: Settings, role: Role) -> str:
    return str(conninfo_to_dict(database_url(settings, role)).get("user", ""))
