"""Whether a file holds a value, in any column, sheet or member. It needs no feed, so any file can be searched."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.formats import format_of
from hippo.sources.unpacking import members, seekable

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252", "cp037")
_CHUNK, _OVERLAP = 2**22, 2**12
# A workbook splits a cell's text wherever its font changes.
_BETWEEN_RUNS = re.compile(rb"</t></r><r>(?:<rPr>.{0,1000}?</rPr>)?<t[^>]*>")


def holds(stream: io.BufferedReader, name: str, value: str) -> bool:
    """Anywhere within a cell, in any case. Raises SourceError for a file that can't be unpacked."""
    spellings = _spellings(value)
    for member in members(stream, name, CONTRACT):
        for opener in member.beside.values() if member.beside else [member.open]:
            if any(spelling in piece for piece in map(bytes.lower, _pieces(opener(), name)) for spelling in spellings):
                return True
        if member.beside:  # that was the whole zip, with the members that no run reads
            break
    return False


def _spellings(value: str) -> set[bytes]:
    found = set()
    for text in {value, value.lower(), value.upper(), value.title()}:
        quoted = (json.dumps(text)[1:-1], text.replace('"', '""'), escape(text, {"'": "&apos;", '"': "&quot;"}))
        for written in (text, escape(text), *quoted):
            for encoding in _ENCODINGS:
                with suppress(UnicodeEncodeError):
                    found.add(written.encode(encoding).lower())
    return found


def _pieces(content: io.BufferedReader, name: str) -> Iterator[bytes]:
    format = format_of(content.peek(8), name)
    if format not in ("xlsx", "parquet"):
        yield from _overlapping(content)
        return
    try:
        with seekable(content, name) as file:
            yield from _workbook(file) if format == "xlsx" else _parquet(file)
    except (zipfile.BadZipFile, pa.ArrowException):
        raise SourceError(f"{name} is damaged.") from None


def _overlapping(stream: IO[bytes]) -> Iterator[bytes]:
    piece = b""
    while more := stream.read(_CHUNK):
        yield (piece := piece[-_OVERLAP:] + more)


def _workbook(file: IO[bytes]) -> Iterator[bytes]:
    with zipfile.ZipFile(file) as package:
        for part in package.infolist():
            yield from (_BETWEEN_RUNS.sub(b"", piece) for piece in _overlapping(package.open(part)))


def _parquet(file: IO[bytes]) -> Iterator[bytes]:
    for batch in pq.ParquetFile(file).iter_batches(2**13):
        for column in batch.columns:
            yield "\n".join(map(str, column.to_pylist())).encode()
