"""Bring the schema up to date. A new database gets `schema.sql`, and only `hippo db migrate` converts an older one."""

from functools import partial
from pathlib import Path
from typing import Literal

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from hippo import analytics
from hippo.db import cluster
from hippo.db.connection import Role, database_url, transaction
from hippo.db.exclusive import exclusive_transaction
from hippo.db.server import packaged
from hippo.db.statements import Connection, Statements
from hippo.db.tables import DERIVED
from hippo.errors import ConfigError, file_errors
from hippo.settings import Settings

SQL = Statements(__file__)
SCHEMA_VERSION = 11
_OLDEST_CONVERTED = 9
_ANALYST_PART = "-- Part 3, for analysts: as an administrator, in that database.\nCREATE ROLE hippo_analyst LOGIN;\n"
_RANGED = sql.SQL(", ").join(sql.SQL(table.name) for table in DERIVED if table.ranged)


def ensure_schema(settings: Settings) -> None:
    """Set up an empty database. Refuse one of an earlier release, since converting it can't be undone."""
    with transaction(settings) as db:
        version = _version(db)
    if version != SCHEMA_VERSION:
        _refuse_older(version)
        migrate(settings, convert=False)


def ready_url(settings: Settings, role: Role | Literal["analyst"]) -> str:
    """A URL to hand to another program."""
    if role == "reader" and not settings.has_reader:
        raise ConfigError(
            "This ledger has no read-only login. Set HIPPO_READER_URL; `hippo db grants` prints the SQL for the role."
        )
    ensure_schema(settings)
    if not settings.database_url:
        return cluster.ensure_running(settings).url_for_tools(role)
    if role == "analyst":
        raise ConfigError("On your own server, its administrator makes this login: see part 3 of `hippo db grants`.")
    return database_url(settings, role)


def migrate(settings: Settings, convert: bool = True) -> list[str]:
    """Apply what is pending, grant the other roles their rights, and return the names applied."""
    with exclusive_transaction(settings, partial(_is_due, convert=convert)) as db:
        applied = _update_schema(db, settings)
        owner = db.info.user
        writer, reader = _user(settings, "writer") or owner, _user(settings, "reader") or owner
        # A GRANT takes no lock, and fails any transaction that is changing the same table's definition.
        if not (applied or convert) and SQL.one(db, "granted", writer=writer, reader=reader)["granted"]:
            return []
        if writer != owner:
            SQL.run(db, "grant_writer", writer=sql.Identifier(writer), ranged=_RANGED)
        if reader not in (owner, writer):
            SQL.run(db, "grant_reader", reader=sql.Identifier(reader))
    if applied[1:]:
        from hippo.ledger import journal

        with transaction(settings) as db:
            journal.catch_up(db, settings.retained_store())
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
        from hippo.db import convert  # it replays the ledger, which is built on this package

        convert.rename_old_schemas(db)
    db.execute(Path(__file__).with_name("schema.sql").read_bytes())
    db.execute(analytics.for_postgres().encode())
    db.execute(Path(__file__).with_name("status.sql").read_bytes())
    SQL.run(db, "record", version=SCHEMA_VERSION)
    with file_errors():
        revision = convert.fill(db, settings) if version else None
    return [f"schema {SCHEMA_VERSION}", *([f"revision {revision}"] if revision else [])]


def grants_script(database: str) -> str:
    """SQL with which an administrator sets up the roles on an existing server."""
    names = {role: sql.Identifier(f"hippo_{role}") for role in ("owner", "writer", "reader")}
    parts = ("create_roles", "grant_writer", "grant_reader")
    script = "".join(
        SQL.compose(part, database=sql.Identifier(database), ranged=_RANGED, **names).as_string() for part in parts
    )
    return f"{script}\n{_ANALYST_PART}{packaged('analyst.sql')}"


def _is_due(db: Connection, convert: bool) -> bool:
    _check_server(db)
    SQL.run(db, "lock")
    version = _version(db)
    if not convert:
        _refuse_older(version)
    return version < SCHEMA_VERSION


def _refuse_older(version: int) -> None:
    if 0 < version < SCHEMA_VERSION:
        raise ConfigError(
            f"The database has schema version {version}, and this Hippo needs {SCHEMA_VERSION}. Nothing was changed. "
            "Take a backup, then run `hippo db migrate`. It takes about as long as the loads did, and can't be undone."
        )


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
