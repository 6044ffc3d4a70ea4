"""One reader for every table: delimited text, .xlsx or Parquet."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO

from hippo.errors import SourceError
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.delimited import read_delimited
from hippo.sources.readers.layout import Layout
from hippo.sources.readers.parquet import read_parquet
from hippo.sources.readers.rows import Row, Table
from hippo.sources.readers.workbook import Number, worksheets
from hippo.sources.retained import suffix

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def read_table(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells]:
    """The layout's columns, trimmed. A file that can't be read whole raises SourceError, perhaps after some cells."""
    stream = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)  # type: ignore[type-var]
    match format_of(stream.peek(8), name, layout.format):
        case "xlsx":
            with seekable(stream, name, contract.limits.pharmacy_file_bytes) as file:
                yield from _read_workbook(file, name, layout, contract)
        case "parquet":
            with seekable(stream, name) as file:
                yield from read_parquet(file, name, layout)
        case _:
            yield from read_delimited(stream, name, layout, contract)


def format_of(head: bytes, name: str, declared: str | None = None) -> str:
    if head.startswith(_OLD_EXCEL):
        raise SourceError(f"{name} is an old .xls workbook or has a password. Save it as plain .xlsx, or as CSV.")
    if head.startswith((_ZIP, _PARQUET)):
        return "xlsx" if head.startswith(_ZIP) else "parquet"
    return declared or {".xlsx": "xlsx", ".parquet": "parquet"}.get(suffix(name), "delimited")


@contextmanager
def seekable(stream: IO[bytes], name: str, most_bytes: int | None = None) -> Iterator[IO[bytes]]:
    """A copy of the stream, on disk unless it is small."""
    with SpooledTemporaryFile(2**24) as file:
        while piece := stream.read(2**20):
            file.write(piece)
            if most_bytes and file.tell() > most_bytes:
                raise SourceError(f"{name} is over {most_bytes // 2**20} MiB. Keep only the columns that Hippo reads.")
        file.seek(0)
        yield file


def _read_workbook(file: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells]:
    titles, tables, filled = [], [], []
    for title, rows in worksheets(file, name, contract):
        titles.append(title)
        if layout.sheet and title.lower() != layout.sheet.lower():
            continue
        tables.append(table := Table(f"{name}, sheet {title!r}", layout, delimited=False))
        numbered = islice(enumerate(rows, start=1), layout.skip_rows, None)
        yield from table.read(_with_commas(numbered, table) if layout.decimal_commas else numbered)
        filled += [title] if table.records else []
        # They may be parts of one table, or last month's beside this month's.
        if len(filled) > 1:
            raise SourceError(
                f"{name} has records on several sheets ({', '.join(map(repr, filled))}), hidden ones included. "
                "Keep the current ones on one sheet, or save each part as a file of its own."
            )
    if layout.sheet and not tables:
        raise SourceError(f"{name} has no sheet {layout.sheet!r}, only {', '.join(map(repr, titles))}. Name one.")
    if not any(table.header for table in tables):
        raise layout.no_header(name, (row for table in tables for row in table.above))


def _with_commas(rows: Iterator[Row], table: Table) -> Iterator[Row]:
    for number, cells in rows:
        for column, place in table.places.items():
            if column in table.layout.decimal_commas and place < len(cells) and isinstance(cells[place], Number):
                cells[place] = cells[place].replace(".", ",")
        yield number, cells
