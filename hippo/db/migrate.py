"""Bring the schema up to date. A migration is a numbered SQL file; all pending ones commit together."""

from pathlib import Path
from typing import Literal

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from hippo.db import cluster
from hippo.db.connection import Role, database_url, transaction
from hippo.db.exclusive import exclusive_transaction
from hippo.db.server import packaged
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError
from hippo.settings import Settings

SQL = Statements(__file__)
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_OLDEST_SERVER = 15
_ANALYST_PART = "-- Part 3, for analysts: as an administrator, in that database.\nCREATE ROLE hippo_analyst LOGIN;\n"


def ensure_schema(settings: Settings) -> None:
    with transaction(settings) as db:
        current = _version(db) == len(MIGRATIONS)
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
        pending = MIGRATIONS[_version(db) :]
        for path in pending:
            db.execute(path.read_bytes())
            SQL.run(db, "record", name=path.stem)
        owner = db.info.user
        writer, reader = _user(settings, "writer") or owner, _user(settings, "reader") or owner
        if writer != owner:
            SQL.run(db, "grant_writer", writer=sql.Identifier(writer))
        if reader not in (owner, writer):
            SQL.run(db, "grant_reader", reader=sql.Identifier(reader))
    return [path.stem for path in pending]


def grants_script(database: str) -> str:
    """SQL with which an administrator sets up the roles on an existing server."""
    names = {role: sql.Identifier(f"hippo_{role}") for role in ("owner", "writer", "reader")}
    parts = ("create_roles", "grant_writer", "grant_reader")
    script = "".join(SQL.compose(part, database=sql.Identifier(database), **names).as_string() for part in parts)
    return f"{script}\n{_ANALYST_PART}{packaged('analyst.sql')}"


def _is_due(db: Connection) -> bool:
    _check_server(db)
    SQL.run(db, "lock")
    return _version(db) < len(MIGRATIONS)


def _version(db: Connection) -> int:
    """Zero also for a role that hasn't been granted its rights yet."""
    version = SQL.one(db, "version")["version"] if SQL.first(db, "readable") else 0
    if version > len(MIGRATIONS):
        raise ConfigError(
            f"The database has schema version {version}; this Hippo knows {len(MIGRATIONS)}. Upgrade hippo-pipeline."
        )
    return version


def _check_server(db: Connection) -> None:
    if db.info.server_version < _OLDEST_SERVER * 10_000:
        raise ConfigError(f"Hippo needs PostgreSQL {_OLDEST_SERVER} or later. Point HIPPO_DATABASE_URL at one.")
    if db.info.parameter_status("server_encoding") != "UTF8":
        raise ConfigError("The database's encoding is not UTF8. Create one with ENCODING 'UTF8' TEMPLATE template0.")


def _user(settings: Settings, role: Role) -> str:
    return str(conninfo_to_dict(database_url(settings, role)).get("user", ""))
