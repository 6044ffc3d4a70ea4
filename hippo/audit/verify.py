"""Check the journal, the database and the exports against the retained bytes. Nothing changes unless asked."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hippo.audit.replay import ledger_problems
from hippo.audit.results import Verification
from hippo.db.connection import transaction
from hippo.errors import IntegrityError, file_errors
from hippo.exports.revision import (
    ALWAYS_WRITTEN,
    MANIFEST,
    QUALITY,
    Contents,
    Manifest,
    damaged_files,
    own_manifest,
    same_quality,
    write_files,
)
from hippo.lake import catalog
from hippo.lake.files import open_lake
from hippo.lake.verify import Recomputed
from hippo.ledger import journal, readings, revise, summary
from hippo.settings import Settings
from hippo.storage import Store


def verify(settings: Settings, revision: int | None = None, repair: bool = False) -> Verification:
    """Checks all history up to the revision. Of the exports: that revision's, or by default every one.

    `repair` first writes the journal entries that the store has lost again, from the database. It also writes
    the lake's wrong files again.
    """
    target = summary.existing_revision(settings, revision, even_if_behind=True)
    with file_errors():
        repaired, problems = [], []
        try:
            repaired = _repair_journal(settings) if repair else []
        except IntegrityError as error:
            problems.append(f"The journal was not repaired. {error}")
        problems += [*_journal_problems(settings), *ledger_problems(settings, target)]
        with open_lake(settings) as lake, lake.store.scratch() as folder:
            fresh = Recomputed(lake, folder)
            wrong = fresh.wrong_files(revision, target)
            while wrong and repair and not problems:
                if (file := wrong.pop()).key:
                    lake.store.delete(file.key)
                lake.write(file.revision, [file])
                repaired.append(f"Wrote {file.name} of {file.month:%Y-%m} to the lake again.")
            if repaired and settings.iceberg_catalog:
                catalog.commit(lake, target)
            problems += (
                f"The lake's {file.name} of {file.month:%Y-%m} at revision {file.revision} is missing or differs from "
                "the database. `hippo verify --repair` writes it again, once nothing else is wrong."
                for file in wrong
            )
            for exported in [target] if revision else range(1, target + 1):
                problems += _export_problems(settings, exported, fresh)
    return {"ok": not problems, "revision": target, "problems": problems, "repaired": repaired}


def _repair_journal(settings: Settings) -> list[str]:
    store = settings.retained_store()
    with revise.locked(settings) as db:
        lost = journal.lost_revisions(db, store, settle=True)
        if lost:  # a journal in a store without the files would let a second store pass for the ledger's
            entries = map(journal.parse, journal.committed_entries(db))
            readings.require_retained(store, [file for entry in entries for file in entry.change.admitted])
        return [f"Wrote {store.url(journal.restore(db, store, revision))} again." for revision in lost]


def _journal_problems(settings: Settings) -> Iterator[str]:
    store = settings.retained_store()
    try:
        with transaction(settings) as db:
            if lost := journal.lost_revisions(db, store):
                raise journal.lost_entries_error(store, lost)
        journal.read(store)
    except IntegrityError as error:
        yield str(error)


def _export_problems(settings: Settings, revision: int, months: Recomputed) -> Iterator[str]:
    store = settings.output_store()
    try:
        manifest = own_manifest(settings, store, revision)
    except IntegrityError as error:
        yield str(error)
        return
    if manifest:
        with store.scratch() as folder:  # whoever changed a file may have changed its checksum too
            contents = Contents(csvs=manifest.has_csvs)
            fresh = write_files(settings, revision, folder, contents, months.store, partial(months.files, revision))
            changed = {*damaged_files(store, manifest), *_unlike(store, manifest, fresh, folder)}
    else:  # a revision that was never exported, or is pruned, is in order, whatever people keep in its folder
        names = {item.key.partition("/")[2] for item in store.list(str(revision))}
        changed = {f"{revision}/{MANIFEST}"} if names & ALWAYS_WRITTEN else set()
    for key in sorted(changed):
        yield f"The export {store.url(key)} is missing or differs. `hippo export --revision {revision}` rewrites it."


def _unlike(store: Store, manifest: Manifest, fresh: Manifest, folder: Path) -> Iterator[str]:
    for name, file in fresh.files.items():
        key = f"{manifest.revision}/{name}"
        if file != manifest.files.get(name) and not (
            name == QUALITY and same_quality(manifest, store.read(key), (folder / name).read_bytes())
        ):
            yield key
    if fresh.model_dump(exclude={"versions", "files"}) != manifest.model_dump(exclude={"versions", "files"}):
        yield f"{manifest.revision}/{MANIFEST}"
