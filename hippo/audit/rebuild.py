"""Restore the ledger from the retained store alone."""

from hippo.audit.results import Rebuilt
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.errors import ConfigError, file_errors
from hippo.ledger import feeds, journal, readings, replay, revise, summary, upgrade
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
    return {**figures, "restored_revisions": len(missing), "notes": upgrade.notes(settings) if upgraded else []}


def _restore(settings: Settings, text: str) -> None:
    entry = journal.parse(text)
    with transaction(settings) as db:
        readings.of_journal(db, entry.change.admitted)
    with file_errors(), revise.locked(settings) as db:
        if revise.latest_revision(db) < entry.revision:
            replay.restore(db, settings, text)
