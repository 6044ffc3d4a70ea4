"""Fix what a run consists of: find its files, retain their bytes, and record the manifest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import ConfigError
from hippo.ledger import journal, readings, runs
from hippo.request import RunRequest
from hippo.settings import Settings
from hippo.sources.discover import Discovery, locate, symlink_error
from hippo.sources.retain import retain
from hippo.sources.rules import current_rules
from hippo.storage import Store

SQL = Statements(__file__)


def freeze(settings: Settings, run: runs.Run) -> None:
    store = settings.retained_store()
    with transaction(settings) as db:
        journal.catch_up(db, store)
        # Drawn before looking, so that a later number never stands for an earlier look at the folders.
        order = SQL.one(db, "next_order")["freeze_order"]
    with _discover(settings, run.request, store) as found:
        files = sorted(found.files.values(), key=lambda file: (file.kind, file.path))
        with transaction(settings) as db:
            seen = SQL.all(db, "seen", paths=[file.path for file in files])
        known = {(row["path"], row["version"]): row["sha256"] for row in seen}
        hashes = retain(store, files, known)
    rules = current_rules()
    readings.retain_rules(store, [rules])
    read_under = {"rules": rules.sha256, "feed": rules.feed_name}
    rows = [
        {"kind": file.kind, "path": file.path, "size": file.size, "version": file.version, "sha256": sha256}
        | read_under
        for file, sha256 in zip(files, hashes, strict=True)
    ]
    with transaction(settings) as db:
        # Of two attempts at the same run, the first to get here fixes the manifest.
        if SQL.first(db, "claim_run", run=run.id, order=order, files=len(files), skipped=found.skipped):
            listing = {"ids": readings.register(db, rows), "paths": [file.path for file in files]}
            SQL.run(db, "add_files", run=run.id, whole=bool(run.request.replace or run.request.reread), **listing)
            fresh = [row for row, file in zip(rows, files, strict=True) if (file.path, file.version) not in known]
            SQL.run(db, "remember", files=json.dumps(fresh))


@contextmanager
def _discover(settings: Settings, request: RunRequest, store: Store) -> Iterator[Discovery]:
    request.check_source()
    found = Discovery()
    for kind, directories in request.directories.items():
        for directory in directories:
            found.add_directory(settings, kind, directory)
    with store.scratch() as scratch:
        if request.sample:
            from hippo.sample import write_sample

            write_sample(scratch)
            for kind in request.directories:
                found.add_folder(kind, scratch / kind, f"sample/{kind}")
        if request.archive:
            from hippo.sources.archive import extract_archive

            archive = locate(settings, request.archive)
            unpacked = scratch / "unpacked"
            for kind, folders in extract_archive(_local_archive(archive), unpacked).items():
                for folder in folders:
                    found.add_folder(kind, folder, f"{archive}/{folder.relative_to(unpacked)}")
        yield found


def _local_archive(location: str) -> Path:
    path = Path(location)
    if path.is_symlink():
        raise symlink_error(location)
    if not path.is_file():
        raise ConfigError(f"The archive {location} is not a file on this machine. Check the path.")
    return path
