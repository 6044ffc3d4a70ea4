"""Join the lake's month files into one file for each view. Unchanged months are copied from the export before."""

import hashlib
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, NamedTuple

import xxhash
from psycopg import sql

from hippo.analytics.catalog import CATALOG
from hippo.db.connection import transaction
from hippo.db.engine import Engine, EngineStatements, open_parquet
from hippo.db.statements import Statements, identifiers
from hippo.errors import HippoError
from hippo.exports import csv_text
from hippo.jsonable import json_text
from hippo.lake.files import MonthFile, local_path
from hippo.lake.tables import copy_view, tables_of
from hippo.settings import Settings
from hippo.storage import Store, sha256_of

SQL, COMPUTED = Statements(__file__), EngineStatements(__file__)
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


def write(
    settings: Settings,
    revision: int,
    lake: Store,
    months: list[MonthFile],
    views: Collection[str],
    folder: Path,
    parquet: bool,
    reuse: bool,
) -> dict[str, Written]:
    """By file name."""
    software = version("hippo-pipeline")
    with transaction(settings) as db:
        rows = SQL.all(db, "pieces", software=software, sources=[file.sha256 for file in months if reuse])
    earlier, whole = {row["source"]: Piece(**row) for row in rows}, [*views, "claims"] if parquet else []
    with tables_of(settings, lake, [file for file in months if file.name in whole], whole) as (engine, scratch, _):

        def write_csv(view: str) -> "_Csv":
            with (folder / f"{view}.csv").open("wb") as file, closing(_Earlier(settings, view)) as old:
                csv, own = _Csv(file, view, revision), engine.cursor()
                for month in (month for month in months if month.name == view):
                    if not ((piece := earlier.get(month.sha256)) and csv.add(month, old.read(piece), piece.checksum)):
                        csv.add(month, _month_as_csv(own, view, local_path(lake, month, scratch), scratch))
            return csv

        with ThreadPoolExecutor(len(views)) as threads:
            csvs = dict(zip(views, threads.map(write_csv, views), strict=True))
        written = {f"{view}.csv": csv.written for view, csv in csvs.items()}
        if parquet:
            with transaction(settings, revision=revision) as db:
                copy_view(db, engine, "revert_activity")
            for view in (*views, "revert_activity", "claims"):
                written[f"{view}.parquet"] = _write_parquet(engine, view, folder / f"{view}.parquet")
    if reuse:
        with transaction(settings) as db:
            pieces = [piece._asdict() for csv in csvs.values() for piece in csv.pieces]
            SQL.run(db, "remember", software=software, pieces=json_text(pieces))
    return written


def _month_as_csv(engine: Engine, view: str, source: Path, scratch: Path) -> Iterator[bytes]:
    """Codes are digits or fixed words, so only the other text needs guarding."""
    is_text = [column.type == "text" for column in CATALOG.views[view].columns.values()]
    open_parquet(engine, f"month_of_{view}", [str(source)])
    csv_text.write_rows(engine, f"month_of_{view}", target := scratch / f"{view}.csv", is_text)
    with target.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")
    target.unlink()


def _write_parquet(engine: Engine, view: str, path: Path) -> Written:
    described = CATALOG.views[view]
    # Redshift and older Trino can't read Parquet's UUID type.
    columns = sql.SQL(", ").join(
        sql.SQL("{0}::VARCHAR AS {0}" if column.type == "uuid" else "{0}").format(sql.Identifier(name))
        for name, column in described.columns.items()
    )
    values = {"view": sql.Identifier("analytics", view), "columns": columns, "key": identifiers(described.key)}
    ((rows,),) = COMPUTED.run(engine, "parquet", path=str(path), **values).fetchall()
    with path.open("rb") as stream:
        return Written(rows, path.stat().st_size, sha256_of(stream))


class _Csv:
    """A file that grows month by month, with its checksum."""

    def __init__(self, file: IO[bytes], view: str, revision: int) -> None:
        header = csv_text.header(CATALOG.views[view].columns)
        self._file, self._revision, self._digest = file, revision, hashlib.sha256(header)
        self._size, self._rows, self.pieces = file.write(header), 0, list[Piece]()

    @property
    def written(self) -> Written:
        return Written(self._rows, self._size, self._digest.hexdigest())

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
        self.pieces.append(
            Piece(month.sha256, self._revision, self._size, self._file.tell() - self._size, own.hexdigest())
        )
        self._digest, self._size, self._rows = whole, self._file.tell(), self._rows + (month.rows or 0)
        return True


class _Earlier:
    """A view's CSV in earlier exports, read forwards. One that is gone or can't be read just ends early."""

    def __init__(self, settings: Settings, view: str) -> None:
        self._store, self._view, self._revision = settings.output_store(), view, 0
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
