"""Restore the ledger from the retained store alone."""

from hippo.audit.results import Rebuilt
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.errors import ConfigError, file_errors
from hippo.ledger import feeds, journal, orphans, readings, replay, retention, revise, summary, upgrade
from hippo.ledger.entry import fingerprint
from hippo.settings import Settings


def rebuild(settings: Settings) -> Rebuilt:
    """Replay the journal entries that the database lacks: all of them, or those since a backup or a stopped rebuild."""
    store = settings.retained_store()
    texts = journal.read(store)
    if not texts:
        raise ConfigError(f"There is no journal in {store.url('')}. Point HIPPO_RETAINED_URL at the retained store.")
    ensure_schema(settings)
    with transaction(settings) as db:
        present = list(journal.fingerprints(db).values())
    if any(fingerprint(text) != ours for text, ours in zip(texts, present, strict=False)):
        raise journal.another_ledger_error(store)
    for text in (missing := texts[len(present) :]):
        _restore(settings, text)
    with file_errors(), revise.publishing(settings) as db:
        feeds.restore(db, store)
        upgraded = upgrade.revise_old_feeds(db, settings)
        figures = summary.figures(db, revise.latest_revision(db))
        unpublished = orphans.start_expiry(db, store)
    notes = upgrade.notes(settings) if upgraded else []
    if unpublished:
        notes.append(
            f"Retained files that were never published: {unpublished:,}. Hippo deletes them after "
            f"{retention.DAYS_UNPUBLISHED} days, unless a run finds them in a source folder again."
        )
    return {**figures, "restored_revisions": len(missing), "notes": notes}


def _restore(settings: Settings, text: str) -> None:
    entry = journal.parse(text)
    with transaction(settings) as db:
        readings.of_journal(db, entry.change.admitted)
    with file_errors(), revise.locked(settings) as db:
        if revise.latest_revision(db) < entry.revision:
            replay.restore(db, settings, text)
