"""Turn retained bytes into checked records. A file is staged whole or not at all.

Its counts and invalid records go to the database at once. Its valid claims and reverts wait as Parquet in the store, so
that staging workers don't queue at the database, and a file that is never admitted leaves no rows.
"""

import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import SourceError, file_errors
from hippo.ledger import readings, waiting
from hippo.ledger.readings import Reading
from hippo.ledger.workers import map_in_workers
from hippo.settings import Settings
from hippo.sources.batch import FileResult, read_files
from hippo.sources.formats import likely_size
from hippo.sources.retain import GROUP_BYTES, groups

SQL = Statements(__file__)
_WORTH_STARTING_WORKERS = 48 * 2**20
_LARGEST_BATCH = 64 * 2**20
_STORED_AT_ONCE = {"pharmacies": "pharmacy_records", "invalid": "invalid_records"}


class Staged(NamedTuple):
    records: int
    errors: dict[int, str]  # by file ID


def batches(files: list[Reading], most_bytes: int = GROUP_BYTES) -> list[list[Reading]]:
    """Largest first, so that the workers finish together."""
    return list(groups(sorted(files, key=_size, reverse=True), _size, most_bytes))


def _size(file: Reading) -> int:
    return likely_size(file.path, file.size)


def stage_all(settings: Settings, files: list[Reading]) -> Staged:
    """On this machine's cores."""
    work, workers = _shares(settings, files)
    done = map_in_workers(partial(stage_batch, settings), work, workers)
    errors = {file_id: error for staged in done for file_id, error in staged.errors.items()}
    return Staged(sum(staged.records for staged in done), errors)


def stage_batch(settings: Settings, files: list[Reading]) -> Staged:
    """Of two runs that stage the same file, the second waits on its row, then finds it done."""
    store = settings.retained_store()
    with file_errors(), transaction(settings) as db, store.scratch() as folder:
        unstaged = set(SQL.column(db, "lock_unstaged", ids=[file.id for file in files]))
        files = [file for file in files if file.id in unstaged]
        results = _read(settings, (files, folder))
        records = _record(db, files, results, folder, waiting.put(store, folder))
    return Staged(records, _errors(results))


def read_afresh(db: Connection, settings: Settings, files: list[Reading], folder: Path) -> None:
    """Stage within the caller's transaction, and leave the valid records below `folder`, as `waiting.fetch` does."""
    unstaged = set(SQL.column(db, "lock_unstaged", ids=[file.id for file in files]))
    shares, workers = _shares(settings, files)
    work = [(share, folder / f"read-{number}") for number, share in enumerate(shares)]
    for (share, target), results in zip(work, map_in_workers(partial(_read, settings), work, workers), strict=True):
        if errors := _errors(results):
            raise SourceError(min(errors.values()))
        _record(db, share, [result for result in results if result.file_id in unstaged], target, [])


def _shares(settings: Settings, files: list[Reading]) -> tuple[list[list[Reading]], int]:
    """Each batch waits for a connection and a commit, so a worker gets a few: enough to finish together."""
    size = sum(map(_size, files))
    work = batches(files, min(max(GROUP_BYTES, size // (6 * settings.workers)), _LARGEST_BATCH))
    return work, min(settings.workers, len(work)) if size >= _WORTH_STARTING_WORKERS else 1


def _read(settings: Settings, work: tuple[list[Reading], Path]) -> list[FileResult]:
    files, folder = work
    store = settings.retained_store()
    with file_errors():
        folder.mkdir(exist_ok=True)
        results = read_files(store, readings.with_rules(store, files), folder) if files else []
        if not (errors := _errors(results)):
            return results
        for path in folder.glob("*.parquet"):  # they may hold part of a file that failed
            path.unlink()
    good = [file for file in files if file.id not in errors]
    return [result for result in results if result.error] + _read(settings, (good, folder))


def _errors(results: list[FileResult]) -> dict[int, str]:
    return {result.file_id: result.error for result in results if result.error}


def _record(db: Connection, files: list[Reading], results: list[FileResult], folder: Path, keys: list[str]) -> int:
    paths = {file.id: file.path for file in files}
    staged = {result.file_id: [count._asdict() for count in result.counts] for result in results if not result.error}
    for name, table in _STORED_AT_ONCE.items():
        if (path := folder / f"{name}.parquet").exists():
            from hippo.db.columns import copy_parquet_in  # Arrow is slow to import

            copy_parquet_in(db, table, path, set(staged))
    rows = [{"id": file_id, "path": paths[file_id], "counts": counts} for file_id, counts in staged.items()]
    return SQL.one(db, "mark_staged", files=json.dumps(rows), batches=keys)["records"]
