"""Restore the ledger from the retained store alone."""

from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row
from hippo.errors import ConfigError, IntegrityError, file_errors
from hippo.ledger import journal, reconcile, revise, runs, stage, summary
from hippo.ledger.entry import Entry, fingerprint
from hippo.settings import Settings


def rebuild(settings: Settings) -> Row:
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
        missing = {text: journal.parse(text) for text in texts[len(present) :]}
        files = admitted_files(db, list(missing.values()))
    stage.stage_all(settings, files)
    stage.index_evidence(settings, files)
    for text, entry in missing.items():
        with revise.locked(settings) as db:
            if revise.latest_revision(db) < entry.revision and replay(db, entry, text).after != entry.totals:
                raise IntegrityError(
                    f"Revision {entry.revision} doesn't come out with the figures in its journal entry, so the "
                    "rebuild stopped before it. Use the version of Hippo that published it."
                )
    with file_errors(), revise.publishing(settings) as db:
        return summary.figures(db, revise.latest_revision(db)) | {"restored_revisions": len(missing)}


def admitted_files(db: Connection, entries: list[Entry]) -> list[stage.File]:
    files = {(file.kind, file.sha256): file for entry in entries for file in entry.change.admitted}.values()
    ids = runs.register(db, [file.model_dump() for file in files])
    return [stage.File(id_, file.kind, file.sha256, file.size, file.path) for id_, file in zip(ids, files, strict=True)]


def replay(db: Connection, entry: Entry, entry_text: str) -> reconcile.Effect:
    effect = reconcile.apply(db, entry.revision, entry.change, entry.published_at)
    reconcile.record_revision(db, entry, entry_text, effect)
    return effect
