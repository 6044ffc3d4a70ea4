"""Questions about the ledger. None of them changes it."""

from datetime import date, datetime
from itertools import groupby
from uuid import UUID

from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.exports.revision import export_revision
from hippo.ledger import summary
from hippo.ledger.tables import EVENT_KINDS, names_for
from hippo.settings import Settings

SQL = Statements(__file__)
CAUSES = ("new_claims", "late_claims", "reverts", "conflicts", "resolutions", "withdrawals", "scope")


def metrics(settings: Settings, revision: int | None = None, parquet: bool = False, again: bool = False) -> Row:
    """The headline figures, with the export verified, or else written."""
    revision = summary.existing_revision(settings, revision)
    path = export_revision(settings, revision, parquet, again)
    with transaction(settings) as db:
        return summary.figures(db, revision) | {"export_path": path} | SQL.one(db, "publication", revision=revision)


def revisions(settings: Settings) -> Row:
    ensure_schema(settings)
    with transaction(settings) as db:
        return {"revisions": SQL.all(db, "revisions")}


def diff(settings: Settings, start: int, end: int, month: str | None = None) -> Row:
    """Why non-reversed value moved between two revisions. Revision 0 is the empty ledger."""
    for revision in (start, end):
        summary.existing_revision(settings, revision or None)
    period = {"month": _first_day(month) if month else None}
    with transaction(settings) as db:
        first, last = (SQL.one(db, "position", revision=revision, **period) for revision in (start, end))
        causes = SQL.all(db, "causes", start=start, end=end, **period)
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


def conflicts(settings: Settings) -> Row:
    revision = summary.existing_revision(settings, None)
    with transaction(settings, revision=revision) as db:
        return {"revision": revision, "conflicts": open_conflicts(db)}


def open_conflicts(db: Connection, event_id: UUID | None = None) -> list[Row]:
    variants = SQL.all(db, "variants", id=event_id)
    by_event = groupby(variants, key=lambda row: (row.pop("kind"), row.pop("id")))
    return [{"kind": kind, "id": found_id, "variants": list(rows)} for (kind, found_id), rows in by_event]


def explain(settings: Settings, event_id: str) -> Row:
    """Everything the ledger knows about a claim or a revert. Where both have this ID, the status is the claim's."""
    wanted = parse_id(event_id)
    revision = summary.existing_revision(settings, None)
    with transaction(settings, revision=revision) as db:
        found = {
            kind: SQL.all(db, "occurrences", id=wanted, revision=revision, **names_for(kind)) for kind in EVENT_KINDS
        }
        kind = "claims" if found["claims"] else "reverts" if found["reverts"] else None
        history = SQL.all(db, "statuses", id=wanted, kind=kind, revision=revision)
        return {
            "id": wanted,
            "kind": kind,
            "revision": revision,
            "status": history[-1]["status"] if history else "unknown",
            "occurrences": found["claims"] + found["reverts"],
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
