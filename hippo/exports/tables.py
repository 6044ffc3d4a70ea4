"""Write analytics views as CSV, straight from PostgreSQL's COPY."""

import hashlib
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from psycopg import sql

from hippo.db.connection import transaction
from hippo.db.statements import Statements, copy_out, identifiers
from hippo.errors import HippoError
from hippo.exports import pieces
from hippo.exports.catalog import CATALOG
from hippo.exports.pieces import Period, Piece, Unchanged
from hippo.settings import Settings

SQL = Statements(__file__)
FORMULA_GUARD = "Text that starts with =, +, - or @ is preceded by an apostrophe, so that spreadsheets don't run it."
_BY_CLAIM_MONTH = {"pharmacy_daily", "ndc_pricing", "nadac_margins"}
_CHUNK = 2**20


class Written(NamedTuple):
    whole: Piece
    pieces: dict[Period, Piece]


@dataclass(frozen=True)
class CsvWriter:
    settings: Settings
    revision: int
    guard_formulas: bool = True
    reuse: bool = False  # copy what hasn't changed from an earlier export
    store_middles: bool = False

    def write(self, targets: dict[str, Path]) -> dict[str, Written]:
        """Each view to its path, on all cores. A revision never changes, so pieces of several transactions fit."""
        with transaction(self.settings, revision=self.revision) as db:
            periods = pieces.periods(db)
            earlier = {view: pieces.unchanged(db, view, self.revision) if self.reuse else {} for view in targets}
        with ThreadPoolExecutor(self.settings.workers) as queries, ThreadPoolExecutor(len(targets)) as files:
            try:
                written = {}
                for view, target in targets.items():
                    plan = {
                        period: (period and earlier[view].get(period))
                        or queries.submit(self._compute, view, period, target)
                        for period in (periods if view in _BY_CLAIM_MONTH else [None])
                    }
                    written[view] = files.submit(self._assemble, view, plan, target)
                return {view: result.result() for view, result in written.items()}
            finally:
                queries.shutdown(cancel_futures=True)

    def _assemble(
        self, view: str, plan: dict[Period | None, Unchanged | Future[tuple[Path, int]]], target: Path
    ) -> Written:
        header = f"{','.join(CATALOG.views[view].columns)}\n".encode()
        with target.open("wb") as file, ExitStack() as stack:
            joined, done = _Joined(file, header), {}
            revisions = [source.revision for source in plan.values() if isinstance(source, Unchanged)]
            old = _Earlier(stack, self.settings, f"{revisions[0]}/{target.name}") if revisions else None
            for period, source in plan.items():
                if isinstance(source, Future):
                    done[period] = joined.add_file(*source.result())
                elif old and joined.add_copy(old.read(len(header) + source.offset, source.piece.bytes), source.piece):
                    done[period] = source.piece
                else:
                    done[period] = joined.add_file(*self._compute(view, period, target))
            whole = Piece(sum(piece.rows for piece in done.values()), file.tell(), joined.digest.hexdigest())
        return Written(whole, {period: piece for period, piece in done.items() if period})

    def _compute(self, view: str, period: Period | None, target: Path) -> tuple[Path, int]:
        described = CATALOG.views[view]
        columns = sql.SQL(", ").join(
            guarded(name) if self.guard_formulas and column.type == "text" else sql.Identifier(name)
            for name, column in described.columns.items()
        )
        values = {"view": sql.Identifier("analytics", view), "columns": columns, "key": identifiers(described.key)}
        bounds = (period._asdict() if period else {}) | {"date": sql.Identifier(described.key[0])}
        query = "of_period" if period else "whole"
        path = target.with_suffix(f".{period.first_month if period else 'whole'}")
        with transaction(self.settings, revision=self.revision) as db:
            SQL.run(db, "prepare")
            if view == "ndc_pricing" and self.store_middles:
                SQL.run(db, "forget_middles", **bounds)
                query = "pricing_storing_middles"
            return path, copy_out(db, SQL.compose(query, **values, **bounds), path)


def guarded(column: str) -> sql.Composed:
    return SQL.compose("guarded", column=sql.Identifier(column))


@contextmanager
def local_csv(settings: Settings, revision: int, view: str) -> Iterator[Path]:
    """The view as a temporary file, for questions about all its rows. It is quick where the revision is exported."""
    with settings.output_store().scratch() as folder:
        CsvWriter(settings, revision, reuse=True).write({view: (path := folder / f"{view}.csv")})
        yield path


class _Joined:
    """A file that grows piece by piece, with its checksum."""

    def __init__(self, file: IO[bytes], header: bytes) -> None:
        self.file, self.digest = file, hashlib.sha256(header)
        file.write(header)

    def add_file(self, path: Path, rows: int) -> Piece:
        with path.open("rb") as source:
            piece = Piece(rows, *self._add(iter(lambda: source.read(_CHUNK), b"")))
        path.unlink()
        return piece

    def add_copy(self, chunks: Iterator[bytes], expected: Piece) -> bool:
        """Adds nothing unless the bytes are the expected ones."""
        start, digest = self.file.tell(), self.digest.copy()
        if self._add(chunks) == (expected.bytes, expected.sha256):
            return True
        self.file.seek(start)
        self.file.truncate()
        self.digest = digest
        return False

    def _add(self, chunks: Iterator[bytes]) -> tuple[int, str]:
        size, own = 0, hashlib.sha256()
        for chunk in chunks:
            size += self.file.write(chunk)
            own.update(chunk)
            self.digest.update(chunk)
        return size, own.hexdigest()


class _Earlier:
    """An earlier export's file, read forwards. One that is gone or can't be read just ends early."""

    def __init__(self, stack: ExitStack, settings: Settings, key: str) -> None:
        self._chunks = self._stream(settings, key)
        stack.callback(self._chunks.close)
        self._position, self._pending = 0, b""

    def read(self, offset: int, size: int) -> Iterator[bytes]:
        while self._position < offset + size and (chunk := self._pending or next(self._chunks, b"")):
            start, end = max(offset - self._position, 0), min(offset + size - self._position, len(chunk))
            self._position, self._pending = self._position + end, chunk[end:]
            yield chunk[start:end]

    @staticmethod
    def _stream(settings: Settings, key: str) -> Generator[bytes, None, None]:
        with suppress(KeyError, HippoError), settings.output_store().open(key) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk
