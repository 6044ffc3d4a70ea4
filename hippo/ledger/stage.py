"""Turn retained bytes into evidence. A file is staged whole or not at all."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import repeat
from typing import IO, NamedTuple

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import file_errors
from hippo.ledger.tables import names_for
from hippo.request import Kind
from hippo.settings import Settings
from hippo.sources import retained
from hippo.sources.contract import CONTRACT
from hippo.sources.pharmacies import read_pharmacies
from hippo.sources.records import InvalidRecord, RecordReader, ValidRecords
from hippo.sources.retain import GROUP_BYTES, groups
from hippo.storage import Store

SQL = Statements(__file__)
_WORTH_STARTING_WORKERS = 24 * 2**20
_LARGEST_BATCH = 64 * 2**20
_WORTH_INDEXING = 4 * 2**20
_COPY_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


class File(NamedTuple):
    id: int
    kind: Kind
    sha256: str
    size: int
    path: str


def batches(files: list[File], most_bytes: int = GROUP_BYTES) -> list[list[File]]:
    """Largest first, so that the workers finish together."""
    return list(groups(sorted(files, key=lambda file: -file.size), lambda file: file.size, most_bytes))


def stage_all(settings: Settings, files: list[File]) -> int:
    """Stage on this machine's cores, and return the number of records."""
    size = sum(file.size for file in files)
    # Each batch waits for a connection and a commit, so a worker gets few.
    work = batches(files, min(max(GROUP_BYTES, size // (2 * settings.workers)), _LARGEST_BATCH))
    workers = min(settings.workers, len(work))
    if workers < 2 or size < _WORTH_STARTING_WORKERS:
        return sum(stage_batch(settings, batch) for batch in work)

    from hippo.ledger.workers import map_in_workers  # loky is slow to import

    return sum(map_in_workers(partial(stage_batch, settings), work, workers))


def stage_batch(settings: Settings, files: list[File]) -> int:
    with file_errors(), transaction(settings) as db:
        return stage_files(db, settings.retained_store(), files)


def stage_files(db: Connection, store: Store, files: list[File]) -> int:
    """Of two runs that stage the same file, the second waits on its row, then finds it done."""
    unstaged = set(SQL.column(db, "lock_unstaged", ids=[file.id for file in files]))
    files = [file for file in files if file.id in unstaged]
    results: list[dict[str, object]] = []
    # A connection runs one COPY at a time, so invalid records wait in a file.
    with tempfile.SpooledTemporaryFile(2**23) as invalid:
        for kind in {file.kind for file in files}:
            with db.cursor().copy(SQL.compose("copy_valid", **names_for(kind))) as copy:
                for file in (file for file in files if file.kind == kind):
                    staged = _StagedFile(file)
                    with closing(staged.copy_text(store, invalid)) as pieces:  # type: ignore[type-var]
                        for piece in pieces:
                            copy.write(piece)
                    results.append(staged.result())
        invalid.seek(0)
        with db.cursor().copy(SQL.compose("copy_invalid")) as copy:
            while chunk := invalid.read(2**20):
                copy.write(chunk)
    return SQL.one(db, "mark_staged", results=json.dumps(results), version=CONTRACT.version)["records"]


def index_evidence(settings: Settings, files: list[File]) -> None:
    """Prepare for publishing these staged files. Small ones can wait for autovacuum."""
    if sum(file.size for file in files) > _WORTH_INDEXING:
        with transaction(settings) as db:
            SQL.run(db, "index_evidence")


class _StagedFile:
    def __init__(self, file: File) -> None:
        self.file = file
        self.reader = RecordReader(file.kind, file.path)
        self.valid_records = 0
        self.reasons: Counter[tuple[str, str]] = Counter()

    def copy_text(self, store: Store, invalid: IO[bytes]) -> Iterator[str]:
        """COPY text of the valid records. That of the others goes to `invalid`."""
        file = self.file
        is_list = file.kind == "pharmacies"
        with retained.open_content(store, file.kind, file.sha256, file.path) as stream:
            for judged in read_pharmacies(self.reader, stream) if is_list else self.reader.read(stream):
                if isinstance(judged, InvalidRecord):
                    invalid.write(self._invalid_line(judged).encode())
                else:
                    yield self._valid_lines(judged, escape=is_list)

    def result(self) -> dict[str, object]:
        notes = [
            {"code": code, "field": field, "invalid": is_invalid, "records": records}
            for is_invalid, counts in ((True, self.reasons), (False, self.reader.notes))
            for (code, field), records in counts.items()
        ]
        return {"id": self.file.id, "valid": self.valid_records, "invalid": self.reasons.total(), "notes": notes}

    def _valid_lines(self, records: ValidRecords, escape: bool) -> str:
        """Only a chain's name can hold a character that means something to COPY."""
        self.valid_records += len(records.positions)
        rows = zip(repeat(str(self.file.id)), map(str, records.positions), *records.columns, strict=False)
        return "\n".join(map(_copy_line if escape else "\t".join, rows)) + "\n"

    def _invalid_line(self, record: InvalidRecord) -> str:
        self.reasons[record.reason, record.field or ""] += 1
        values = (self.file.id, record.position, record.id, record.reason, record.field, json.dumps(record.fields))
        return _copy_line(values) + "\n"


def _copy_line(values: tuple[object, ...]) -> str:
    return "\t".join(r"\N" if value is None else str(value).translate(_COPY_ESCAPES) for value in values)
