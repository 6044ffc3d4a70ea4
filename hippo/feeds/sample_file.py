"""The first rows of a file whose layout is not known, and how it seems to be laid out."""

import csv
import gzip
import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.readers import parquet
from hippo.sources.readers.delimited import SEPARATORS, Lines, top_rows
from hippo.sources.readers.json_stream import JsonObject, JsonStream
from hippo.sources.readers.layout import trim_cell
from hippo.sources.readers.rows import END_OF_FILE
from hippo.sources.readers.table import format_of, seekable
from hippo.sources.readers.text import Text, WrongEncoding
from hippo.sources.readers.workbook import worksheets
from hippo.sources.retained import is_json

SAMPLE_ROWS = 5_000
_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 2_000


@dataclass
class SampleFile:
    columns: dict[str, list[str]] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)  # keys of a feed file


def read_sample(path: Path) -> SampleFile:
    try:
        try:
            return _read(path, None)
        except WrongEncoding:
            return _read(path, "cp1252")  # only a draft, which marks it as a guess
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise SourceError(f"{path}: the gzip data is damaged or cut off. Get the file again.") from None


def _read(path: Path, encoding: str | None) -> SampleFile:
    name = str(path)
    with path.open("rb") as raw:
        stream: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        format = "json" if is_json(name) else format_of(stream.peek(8), name)
        sample = SampleFile(layout={"format": format} | ({"encoding": encoding} if encoding else {}))
        {"json": _json, "delimited": _delimited, "xlsx": _workbook, "parquet": _parquet}[format](stream, name, sample)
    if not _FEWEST_COLUMNS <= len(sample.columns) <= _MOST_COLUMNS or not any(sample.columns.values()):
        raise SourceError(
            f"{name} has no row of {_FEWEST_COLUMNS} to {_MOST_COLUMNS:,} column names with records below it. "
            "Give a file that has both."
        )
    return sample


def _json(stream: IO[bytes], name: str, sample: SampleFile) -> None:
    found = islice(JsonStream(stream, name, CONTRACT, sample.layout.get("encoding")), SAMPLE_ROWS)
    records = [dict(record) for record in found if isinstance(record, JsonObject)]
    for column in islice(dict.fromkeys(column for record in records for column in record), _MOST_COLUMNS + 1):
        values = (record.get(column) for record in records)
        sample.columns[column.strip()] = [value.strip() if isinstance(value, str) else "" for value in values]


def _parquet(stream: IO[bytes], name: str, sample: SampleFile) -> None:
    with seekable(stream, name) as file:
        sample.columns = parquet.first_rows(file, name, SAMPLE_ROWS)


def _workbook(stream: IO[bytes], name: str, sample: SampleFile) -> None:
    sheets = {}
    with seekable(stream, name, CONTRACT.limits.pharmacy_file_bytes) as file:
        for title, rows in worksheets(file, name, CONTRACT):
            _table((list(map(trim_cell, row)) for row in rows), sheet := SampleFile())
            if len(sheet.columns) >= _FEWEST_COLUMNS:
                sheets[title] = sheet
    if sheets:
        title = max(sheets, key=lambda title: sum(map(len, sheets[title].columns.values())))
        sample.columns = sheets[title].columns
        sample.layout |= ({"sheet": title} if len(sheets) > 1 else {}) | sheets[title].layout


def _delimited(stream: IO[bytes], name: str, sample: SampleFile) -> None:
    lines = Lines(Text(stream, sample.layout.get("encoding")), name, CONTRACT)
    candidates = lines.declared_separator() + SEPARATORS + "~^"
    top = lines.rest()

    def cells_in_step(separator: str) -> int:
        widths = Counter(len(row) for row in top_rows(top, separator) if len(row) >= _FEWEST_COLUMNS)
        return max((width * rows for width, rows in widths.items()), default=0)

    sample.layout["delimiter"] = separator = max(candidates, key=cells_in_step)
    try:
        _table(
            (list(map(trim_cell, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)), sample
        )
    except csv.Error:
        raise SourceError(f"{name}, line {lines.number}: a quote above isn't closed. Give a whole file.") from None


def _table(rows: Iterator[list[str]], sample: SampleFile) -> None:
    top = list(islice(rows, 100))
    start = max(range(len(top)), key=lambda number: (_names_in(top[number]), -number), default=0)
    if not top or not _names_in(header := top[start]):
        return
    if start:
        sample.layout["skip_rows"] = start
    records, last, count = list[list[str]](), deque[list[str]](maxlen=1), 0
    for row in _filled(top[start + 1 :], rows):
        count += 1
        last.append(row)
        records += [row] if count <= SAMPLE_ROWS else []
    if count > 1 and (trailer := _trailer(last[0], records[: count - 1], count - 1, start)):
        sample.layout["trailer"], records = trailer, records[: count - 1]
    for place, heading in enumerate(header):
        if heading:
            sample.columns[heading] = [row[place] if place < len(row) else "" for row in records]


def _filled(*parts: Iterable[list[str]]) -> Iterator[list[str]]:
    return (row for part in parts for row in part if any(row) and row != [END_OF_FILE])


def _names_in(row: list[str]) -> int:
    """How like a header a row is. A record has numbers, and its text must not get into a draft."""
    cells = set(filter(None, row))
    return 0 if any(re.fullmatch(r"[-\d.,/: $()]{5,}|.{201,}", cell) for cell in cells) else len(cells)


def _trailer(last: list[str], above: list[list[str]], records: int, titles: int) -> dict[str, Any] | None:
    if 2 * sum(map(bool, last)) > sum(map(bool, above[0])) or not (mark := re.match(r"[A-Za-z]+|9+$", last[0])):
        return None
    # A reversal may have few cells too. Taken for a trailer, the last one of each file would be lost.
    if any(row[0].startswith(mark[0]) and (row[0] == mark[0]) == (last[0] == mark[0]) for row in above):
        return None
    counts = [cell.removeprefix(mark[0]).replace(",", "").strip().lstrip("0") for cell in last]
    for extra in dict.fromkeys((0, 1, 2, titles + 2)):
        if str(records + extra) in counts:
            found = {"starts_with": mark[0], "count_field": counts.index(str(records + extra)) + 1}
            return found | ({"extra_rows": extra} if extra else {})
    return {"starts_with": mark[0]}
