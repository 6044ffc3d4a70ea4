"""Apply a journal entry again, as `rebuild`, `verify` and an upgrade do."""

from pathlib import Path

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError
from hippo.ledger import journal, readings, redaction, stage
from hippo.ledger.entry import Change, Entry, Resolution, Totals
from hippo.settings import Settings
from hippo.sources import id_key
from hippo.sources.id_key import IdKey
from hippo.storage import Store

SQL = Statements(__file__)


def restore(db: Connection, settings: Settings, entry_text: str) -> None:
    """Recompute a revision from the retained files. It must have the figures that it was published with."""
    entry, store = journal.parse(entry_text), settings.retained_store()
    id_key.require(store, entry.id_key)
    with store.scratch() as staged:
        stage.read_afresh(
            db, settings, readings.never_admitted(db, readings.of_journal(db, entry.change.admitted)), staged
        )
        if apply_entry(db, store, entry, entry_text, staged) != entry.totals:
            raise IntegrityError(
                f"Revision {entry.revision} doesn't come out with the figures in its journal entry, so it was not "
                "restored. Use the version of Hippo that published it."
            )


def apply_entry(db: Connection, store: Store, entry: Entry, entry_text: str, staged: Path) -> Totals:
    from hippo.ledger.core import revision  # DuckDB and Arrow are slow to import

    change = _with_keyed_ids(db, store, entry.change) if entry.format < 3 else entry.change
    with revision.applied(db, store, entry.revision, change, entry.published_at, staged, None) as (effect, _):
        revision.record(db, entry, entry_text, effect)
    if change.purged:  # the bytes are still there if the purge was cut off
        redaction.redact(db, store, [file.sha256 for file in change.purged])
    return effect.after


def _with_keyed_ids(db: Connection, store: Store, change: Change) -> Change:
    """Before format 3, a resolution in a feed named the unkeyed ID, and digests of fields that held unkeyed IDs."""
    if not (change.resolutions and SQL.first(db, "any_feed")):
        return change
    key = IdKey.of(store)
    ids = [key.keyed(resolution.id) for resolution in change.resolutions]
    in_feeds, digests = set(SQL.column(db, "known_ids", ids=ids)), redaction.keyed_digests(db, store, ids)
    translated = [
        Resolution(
            kind=old.kind,
            id=keyed,
            kept=old.kept and digests.get(old.kept, old.kept),
            considered=[digests.get(digest, digest) for digest in old.considered],
        )
        if keyed in in_feeds
        else old
        for old, keyed in zip(change.resolutions, ids, strict=True)
    ]
    return change.model_copy(update={"resolutions": translated})
