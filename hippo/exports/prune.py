"""Keep exports from filling the disk. Any of them can be written again from the ledger."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import TypedDict

from pydantic import ValidationError

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import HippoError, file_errors
from hippo.exports.revision import MANIFEST, Contents, Manifest, export_revision
from hippo.figures import size_text
from hippo.lake.prune import prune_lake
from hippo.ledger import journal, waiting
from hippo.settings import Settings
from hippo.storage import Store

SQL = Statements(__file__)
_PRUNING = "pruning.json"  # the manifest of an export that is being deleted, from which the next prune carries on
_EXPORTED = re.compile(r"([1-9]\d*)/([^/]+)")
_EXPORTS_OF_ROOM = 10


class Pruned(TypedDict):
    removed: list[int]
    kept: list[int]
    spared: list[int]  # those of `kept` that only a close protects
    staged_batches: int
    lake_files: int
    freed_bytes: int


def export_and_prune(
    settings: Settings, revision: int, parquet: bool = False, again: bool = False, lake_only: bool = False
) -> str:
    """`export_revision`, then what HIPPO_KEEP_EXPORTS asks for."""
    path = export_revision(settings, revision, Contents(csvs=not lake_only, parquet=parquet), again)
    if settings.keep_exports:
        try:
            prune_exports(settings, settings.keep_exports, just_written=revision)
        except HippoError as error:
            error.reword(f"Revision {revision} is exported, but older exports couldn't be deleted. {error}")
            raise
    return path


def prune_exports(settings: Settings, keep: int, just_written: int | None = None) -> Pruned:
    """Deletes only the files that this ledger's manifests name."""
    store = settings.output_store()
    with file_errors():
        folders = _folders(store)  # listed first, so that the query knows each revision in it
        with transaction(settings) as db:
            fingerprints, closing = journal.fingerprints(db), SQL.column(db, "closing_revisions")
        whole, begun = (_manifests(store, folders, name, fingerprints) for name in (MANIFEST, _PRUNING))
        newest = {*sorted(whole, reverse=True)[:keep], just_written}
        kept = sorted(whole.keys() & {*newest, *closing})
        doomed = {revision: manifest for revision, manifest in sorted((begun | whole).items()) if revision not in kept}
        freed = sum(_delete(store, manifest, folders[revision]) for revision, manifest in doomed.items())
        for revision in begun.keys() - doomed.keys():  # exported again since
            store.delete(f"{revision}/{_PRUNING}")
        with transaction(settings) as db:
            SQL.run(db, "forget_pieces", kept=kept)
            batches = waiting.discard_abandoned(db, settings.retained_store())
        # A revision after the newest export may be in the middle of its own.
        since = min(max(whole, default=max(fingerprints)) + 1, max(fingerprints))
        of_lake = prune_lake(settings, {*kept, *closing}, since, must=just_written is None)
    return {
        "removed": list(doomed),
        "kept": kept,
        "spared": [revision for revision in kept if revision not in newest],
        "staged_batches": len(batches),
        "lake_files": len(of_lake),
        "freed_bytes": freed + sum(batches) + sum(of_lake),
    }


def disk_warnings(settings: Settings, revision: int) -> list[str]:
    if settings.keep_exports:
        return []
    output, lake = settings.output_store(), settings.lake_store()
    with transaction(settings) as db:
        keys = set(SQL.column(db, "lake_keys", revision=revision))
    sizes = {
        output: sum(item.size for item in output.list(str(revision))),
        lake: sum(
            item.size
            for folder in {key.rpartition("/")[0] for key in keys}
            for item in lake.list(folder)
            if item.key in keys
        ),
    }
    return [
        f"The disk of {store.url('')} has {size_text(free)} free, which is room for {free // size} more exports of "
        f"{size_text(size)}. Delete old ones with `hippo prune --keep N`, or set HIPPO_KEEP_EXPORTS."
        for store, size in sizes.items()
        if (free := store.free_bytes()) is not None and free < _EXPORTS_OF_ROOM * size
    ][:1]


def _folders(store: Store) -> dict[int, dict[str, int]]:
    """Each numbered folder's files, and their sizes."""
    folders: dict[int, dict[str, int]] = defaultdict(dict)
    for item in store.list():
        if found := _EXPORTED.fullmatch(item.key):
            folders[int(found[1])][found[2]] = item.size
    return folders


def _manifests(
    store: Store, folders: dict[int, dict[str, int]], name: str, fingerprints: dict[int, str]
) -> dict[int, Manifest]:
    found = {}
    for revision in (revision for revision, files in folders.items() if name in files):
        with suppress(ValidationError):
            manifest = Manifest.model_validate_json(store.read(f"{revision}/{name}") or b"")
            if (manifest.revision, manifest.fingerprint) == (revision, fingerprints.get(revision)):
                found[revision] = manifest
    return found


def _delete(store: Store, manifest: Manifest, sizes: dict[str, int]) -> int:
    """The manifest goes first, since whoever finds it counts on the other files."""
    folder = manifest.revision
    if MANIFEST in sizes:
        store.rename(f"{folder}/{MANIFEST}", f"{folder}/{_PRUNING}")
    for name in (*(name for name in manifest.files if name in sizes), _PRUNING):
        store.delete(f"{folder}/{name}")
    store.remove_empty_folder(str(folder))
    return sum(sizes.get(name, 0) for name in (MANIFEST, _PRUNING, *manifest.files))
