"""Questions about the ledger. None of them changes it."""

from datetime import date, datetime
from typing import cast
from uuid import UUID

from hippo.audit.results import Bridge, Explanation, Metrics, Movement, Occurrence, Revision, Revisions
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Statements
from hippo.errors import ConfigError
from hippo.exports.revision import export_revision
from hippo.ledger import journal, summary
from hippo.settings import Settings

SQL = Statements(__file__)
CAUSES = ("new_claims", "late_claims", "reverts", "conflicts", "resolutions", "withdrawals", "scope")


def metrics(settings: Settings, revision: int | None = None, parquet: bool = False, again: bool = False) -> Metrics:
    """The headline figures, with the export verified, or else written."""
    revision = summary.existing_revision(settings, revision)
    path = export_revision(settings, revision, parquet, again)
    with transaction(settings) as db:
        publication = SQL.one(db, "publication", revision=revision)
        return cast(Metrics, {**summary.figures(db, revision), "export_path": path, **publication})


def revisions(settings: Settings) -> Revisions:
    """Every revision: when, who, why, and its figures."""
    ensure_schema(settings)
    with transaction(settings) as db:
        journal.require_replayed(db, settings.retained_store())
        return {"revisions": cast(list[Revision], SQL.all(db, "revisions"))}


def diff(settings: Settings, start: int, end: int, month: str | None = None) -> Bridge:
    """Why non-reversed value moved between two revisions. Revision 0 is the empty ledger."""
    for revision in (start, end):
        summary.existing_revision(settings, revision or 1)
    period = {"month": _first_day(month) if month else None}
    with transaction(settings) as db:
        first, last = (SQL.one(db, "position", revision=revision, **period) for revision in (start, end))
        causes = cast(list[Movement], SQL.all(db, "causes", start=start, end=end, **period))
    return {
        "from_revision": start,
        "to_revision": end,
        "month": month,
        "from_claims": first["claims"],
        "to_claims": last["claims"],
        "from_value": first["value"],
        "to_value": last["value"],
        "causes": sorted(causes, key=lambda row: CAUSES.index(row["cause"])),
    }


def explain(settings: Settings, event_id: str | UUID) -> Explanation:
    """Everything the ledger knows about a claim or a revert. Where both have this ID, the status is the claim's."""
    wanted = parse_id(event_id)
    revision = summary.existing_revision(settings, None)
    with transaction(settings, revision=revision) as db:
        found = cast(list[Occurrence], SQL.all(db, "occurrences", id=wanted, revision=revision))
        kind = found[0]["kind"] if found else None
        history = SQL.all(db, "statuses", id=wanted, kind=kind, revision=revision)
        return {
            "id": wanted,
            "kind": kind,
            "revision": revision,
            "status": history[-1]["status"] if history else "unknown",
            "occurrences": found,
            "reverts": SQL.all(db, "reverts_of", id=wanted, revision=revision),
            "history": history,
        }


def parse_id(text: str | UUID) -> UUID:
    try:
        return UUID(str(text).strip())
    except ValueError:
        raise ConfigError("That is not a UUID. Give the `id` of a claim or a revert.") from None


def _first_day(month: str) -> date:
    try:
        return datetime.strptime(month, "%Y-%m").date()
    except ValueError:
        raise ConfigError("Write the month as YYYY-MM, such as 2024-03.") from None
