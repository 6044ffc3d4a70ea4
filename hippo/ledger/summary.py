"""What a revision holds and what a run did, in counts and sums that are safe to log."""

from typing import Any

from pydantic import BaseModel

from hippo.alerts import Alert
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.jsonable import jsonable
from hippo.ledger.revise import latest_revision
from hippo.settings import Settings

SQL = Statements(__file__)


class RunSummary(BaseModel):
    run_key: str
    revision: int
    new_revision: bool
    figures: dict[str, Any]
    export_path: str | None
    changes: dict[str, Any]
    quality: list[dict[str, Any]]
    notes: list[str]
    alerts: list[Alert] = []

    def flat(self) -> dict[str, Any]:
        return self.figures | self.model_dump(exclude={"figures"})


def existing_revision(settings: Settings, revision: int | None) -> int:
    """The revision that a command is about: the one asked for, else the latest."""
    ensure_schema(settings)
    with transaction(settings) as db:
        latest = latest_revision(db)
    if not latest:
        raise ConfigError(
            "The ledger has no revision yet. Start with `hippo run`, or restore one with `hippo rebuild`."
        )
    if revision is not None and not 1 <= revision <= latest:
        raise ConfigError(f"There is no revision {revision}. Choose one from 1 to {latest}.")
    return revision or latest


def figures(db: Connection, revision: int) -> Row:
    return SQL.one(db, "figures", revision=revision)


def findings(db: Connection) -> list[Row]:
    """Of the revision that the transaction views."""
    return SQL.all(db, "findings")


def changes(db: Connection, revision: int, is_new: bool = True) -> Row:
    """Without a new revision, every count and value is zero."""
    stored = SQL.one(db, "changes", revision=revision)["changes"]
    return {name: value if is_new else 0 if isinstance(value, int) else "0.000000" for name, value in stored.items()}


def of_run(db: Connection, run_key: str) -> RunSummary:
    run = SQL.one(db, "run", key=run_key)
    revision = run["revision"]
    return RunSummary(
        **run,
        figures=jsonable(figures(db, revision)),
        changes=changes(db, revision, run["new_revision"]),
        quality=SQL.all(db, "record_findings", revision=revision),
    )
