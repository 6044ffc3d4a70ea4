"""Questions about the ledger. None of them changes it."""

from collections.abc import Sequence
from typing import cast
from uuid import UUID

from hippo.audit.results import Explanation, Metrics, NamedClaim, Occurrence, Revision, Revisions
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Statements
from hippo.errors import ConfigError
from hippo.exports.prune import export_and_prune
from hippo.ledger import journal, readings, revise, summary
from hippo.settings import Settings
from hippo.sources.id_key import IdKey

SQL = Statements(__file__)


def metrics(
    settings: Settings, revision: int | None = None, parquet: bool = False, again: bool = False, lake_only: bool = False
) -> Metrics:
    """The headline figures. Also checks the revision's export, and writes it if it is missing or damaged."""
    revision = summary.existing_revision(settings, revision)
    if lake_only and parquet:
        raise ConfigError("Give --lake-only or --parquet, not both.")
    path = export_and_prune(settings, revision, parquet, again, lake_only)
    with transaction(settings) as db:
        publication = SQL.one(db, "publication", revision=revision)
        return cast(Metrics, {**summary.figures(db, revision), "export_path": path, **publication})


def revisions(settings: Settings) -> Revisions:
    """Every revision: when, who, why, and its figures."""
    ensure_schema(settings)
    with transaction(settings) as db:
        journal.require_replayed(db, settings.retained_store())
        return {"revisions": cast(list[Revision], SQL.all(db, "revisions"))}


def explain(settings: Settings, event_id: str | UUID) -> Explanation:
    """Everything the ledger knows about a claim or a reversal. Where both have this ID, the status is the claim's."""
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
            "cancels": cast(NamedClaim | None, SQL.first(db, "cancelled_by", id=wanted)),
            "rows": SQL.all(db, "netted_rows", id=wanted),
            "history": history,
        }


def ids_in_feed(settings: Settings, feed: str, values: Sequence[str]) -> list[UUID]:
    """The IDs that a row with these values in its `id` columns can have, under the feed's latest definition first."""
    from hippo.sources.validation.keys import known_as  # Arrow is slow to import

    store, found = settings.retained_store(), []
    with transaction(settings, revision=summary.existing_revision(settings, None)) as db:
        revise.require_id_key(db, store)
        for rules in (readings.load_rules(store, name) for name in SQL.column(db, "rules_of_feed", feed=feed)):
            for key in known_as(rules.identity, rules.contract.reading, IdKey.of(store), values):
                found += [*SQL.column(db, "latest_of_key", key=key), key]
    return found


def parse_id(text: str | UUID) -> UUID:
    try:
        return UUID(str(text).strip())
    except ValueError:
        raise ConfigError(
            "That is not a UUID. Give a claim's or a reversal's UUID. "
            "To look up a partner's own ID, use `hippo explain --feed NAME ID`."
        ) from None
