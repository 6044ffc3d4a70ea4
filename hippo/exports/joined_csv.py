"""A view's CSV, which grows month by month. An unchanged month is copied from the export before."""

import hashlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import xxhash

from hippo.analytics.catalog import CATALOG
from hippo.errors import HippoError
from hippo.exports import csv_text
from hippo.lake.files import MonthFile
from hippo.storage import Store

_CHUNK = 2**20


class Written(NamedTuple):
    rows: int
    bytes: int
    sha256: str


class Piece(NamedTuple):
    """One month of an exported CSV. Its checksum is in the database: whoever edits a file may edit its manifest too."""

    source: str  # the hash of the month file
    revision: int
    start: int
    bytes: int
    checksum: str


class JoinedCsv:
    def __init__(self, view: str, revision: int, folder: Path, exports: Store, earlier: Mapping[str, Piece]) -> None:
        """`earlier` says where in `exports` the rows of a month file lie, by that file's hash."""
        self.view, self.pieces = view, list[Piece]()
        self._revision, self._earlier, self._reader = revision, earlier, _Reader(exports, view)
        self._file, header = (folder / f"{view}.csv").open("wb"), csv_text.header(CATALOG.views[view].columns)
        self._size, self._rows, self._digest = self._file.write(header), 0, hashlib.sha256(header)
        self._last_month = date.min

    @property
    def written(self) -> Written:
        return Written(self._rows, self._size, self._digest.hexdigest())

    def lacking(self, files: Iterable[MonthFile]) -> list[MonthFile]:
        return [file for file in files if file.name == self.view and file.month > self._last_month and file.rows != 0]

    def copy(self, month: MonthFile) -> bool:
        """Returns whether an earlier export has the month, intact."""
        piece = self._earlier.get(month.sha256)
        return piece is not None and self.add(month, self._reader.read(piece), piece.checksum)

    def add(self, month: MonthFile, chunks: Iterator[bytes], expected: str = "") -> bool:
        """Adds nothing if the bytes lack an `expected` checksum."""
        own, whole = xxhash.xxh3_128(), self._digest.copy()
        for chunk in chunks:
            self._file.write(chunk)
            own.update(chunk)
            whole.update(chunk)
        if expected and own.hexdigest() != expected:
            self._file.truncate(self._file.seek(self._size))
            return False
        end = self._file.tell()
        self.pieces.append(Piece(month.sha256, self._revision, self._size, end - self._size, own.hexdigest()))
        self._digest, self._size, self._last_month = whole, end, month.month
        self._rows += month.rows or 0
        return True

    def close(self) -> None:
        self._reader.close()
        self._file.close()


class _Reader:
    """A view's CSV in earlier exports, read forwards. One that is gone or can't be read just ends early."""

    def __init__(self, exports: Store, view: str) -> None:
        self._store, self._view, self._revision = exports, view, 0
        self._chunks, self._position, self._pending = self._stream(), 0, b""

    def read(self, piece: Piece) -> Iterator[bytes]:
        if piece.revision != self._revision or piece.start < self._position:
            self.close()
            self._revision, self._chunks, self._position, self._pending = piece.revision, self._stream(), 0, b""
        stop = piece.start + piece.bytes
        while self._position < stop and (chunk := self._pending or next(self._chunks, b"")):
            start, end = max(piece.start - self._position, 0), min(stop - self._position, len(chunk))
            self._position, self._pending = self._position + end, chunk[end:]
            yield chunk[start:end]

    def close(self) -> None:
        self._chunks.close()

    def _stream(self) -> Generator[bytes, None, None]:
        with suppress(KeyError, HippoError), self._store.open(f"{self._revision}/{self._view}.csv") as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk
