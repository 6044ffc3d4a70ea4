"""What a revision holds and what a run did, in counts and sums that are safe to log."""

from decimal import Decimal
from typing import Any, TypedDict, cast

from pydantic import BaseModel

from hippo.alerts import Alert
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.jsonable import jsonable
from hippo.ledger import closes, feeds, journal, reconciliation
from hippo.ledger.entry import SetAside
from hippo.ledger.readings import Reading
from hippo.ledger.revise import latest_revision
from hippo.prices import rates
from hippo.settings import Settings

SQL = Statements(__file__)


class Figures(TypedDict):
    """The whole ledger at a revision. `contracts/analytics.yaml` describes each under `dataset_status`."""

    revision: int
    in_scope_claims: int
    out_of_scope_claims: int
    canonical_reverts: int
    reversed_claims: int
    non_reversed_claims: int
    gross_value: Decimal
    non_reversed_value: Decimal
    reversal_rate: Decimal | None
    invalid_records: int
    conflicted_ids: int


class Changes(TypedDict):
    """What one revision did. The values are decimal strings."""

    admitted_files: int
    withdrawn_files: int
    new_claims: int
    new_value: str
    retracted_claims: int
    retracted_value: str
    replaced_files: int
    replaced_claims: int
    replaced_value: str
    adjusted_claims: int
    adjustment_value: str
    claims_leaving_scope: int
    value_leaving_scope: str
    future_claims: int
    new_reverts: int
    retracted_reverts: int
    rejected_records: int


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
    movements: list[dict[str, Any]] = []  # the change in net claims and value, by month and feed
    moved_months: list[dict[str, Any]] = []  # the closed months among them
    quarantined: list[SetAside] = []
    reconciliation: dict[str, Any] | None = None  # of the claim and revert files that it published
    repeated: bool = False  # by Retry or Clear, after the run had ended
    # Of a dry run, whose other fields are those that the run would give.
    dry_run: bool = False
    malformed: list[SetAside] = []
    holds: list[dict[str, Any]] = []
    rejects: list[dict[str, Any]] = []  # counts by file and reason

    def flat(self) -> dict[str, Any]:
        return self.figures | self.model_dump(exclude={"figures"})


def existing_revision(settings: Settings, revision: int | None, even_if_behind: bool = False) -> int:
    """The revision that a command is about: the one asked for, else the latest."""
    ensure_schema(settings)
    with transaction(settings) as db:
        if revision is None and not even_if_behind:
            journal.require_replayed(db, settings.retained_store())
        latest = latest_revision(db)
    if not latest:
        raise ConfigError(
            "The ledger has no revision yet. Start with `hippo run`, or restore one with `hippo rebuild`."
        )
    if revision is not None and not 1 <= revision <= latest:
        raise ConfigError(f"There is no revision {revision}. Choose one from 1 to {latest}.")
    return revision or latest


def figures(db: Connection, revision: int) -> Figures:
    return cast(Figures, SQL.one(db, "figures", revision=revision))


def findings(db: Connection) -> list[Row]:
    """Of the revision that the transaction views."""
    return SQL.all(db, "findings")


def changes(db: Connection, revision: int, is_new: bool = True) -> Changes:
    """Without a new revision, every count and value is zero."""
    stored = SQL.one(db, "changes", revision=revision)["changes"]
    zeros = {name: 0 if isinstance(value, int) else "0.000000" for name, value in stored.items()}
    return cast(Changes, stored if is_new else zeros)


def rejects(db: Connection, files: list[Reading]) -> list[Row]:
    return SQL.all(db, "rejects", ids=[file.id for file in files], paths=[file.path for file in files])


def revision_alerts(db: Connection, revision: int) -> list[Alert]:
    moved = closes.moved_months(db, revision)
    return reconciliation.unmatched_alerts(db, revision) + closes.alerts(db, revision, moved)


def of_run(db: Connection, run_key: str) -> RunSummary:
    run = SQL.one(db, "run", key=run_key)
    revision, overdue = run["revision"], feeds.overdue_alerts(db)
    run["notes"] += [alert.message for alert in overdue]
    moved = closes.moved_months(db, revision)
    alerts = list(overdue)
    if run["new_revision"]:
        unmatched = reconciliation.unmatched_alerts(db, revision)
        alerts += unmatched + closes.alerts(db, revision, moved)
        run["notes"] += [*rates.notes(db, revision), *map(closes.note, moved), *(it.message for it in unmatched)]
        run["reconciliation"] = jsonable(reconciliation.of_delivery(db, revision))
        run |= jsonable({"moved_months": moved, "movements": SQL.all(db, "movements", revision=revision)})
    return RunSummary(
        **run,
        alerts=alerts,
        figures=jsonable(figures(db, revision)),
        changes=dict(changes(db, revision, run["new_revision"])),
        quality=SQL.all(db, "record_findings", revision=revision),
    )
