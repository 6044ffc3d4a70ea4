"""The first rows of a file whose layout is not known, and how it seems to be laid out."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hippo.errors import SourceError
from hippo.feeds.guess import Guess
from hippo.feeds.parse import UNDECIDED
from hippo.sources.contract import CONTRACT
from hippo.sources.control_totals import control_row
from hippo.sources.formats import format_of
from hippo.sources.opening import partition_values
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.delimited import SEPARATORS, declared_separator, split_rows, top_rows
from hippo.sources.readers.fixed import filled_lines
from hippo.sources.readers.json_stream import JsonObject, JsonStream
from hippo.sources.readers.layout import Layout, trim_cell
from hippo.sources.readers.lines import END_OF_FILE, Lines
from hippo.sources.readers.rows import has_numbers
from hippo.sources.readers.table import read_table
from hippo.sources.readers.text import Text, WrongEncoding
from hippo.sources.readers.xlsx import Workbook
from hippo.sources.selection import MOST_CONTROL_BYTES, Selection
from hippo.sources.unpacking import Member, members, seekable

SAMPLE_ROWS = 5_000
_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 2_000
_NULL_WORDS = ("NULL", "null", "(null)", "\\N")
_CONTROLS = [Selection(control_file=f"{{{part}}}.{it}") for it in ("ctl", "ctrl", "cnt") for part in ("name", "stem")]


@dataclass
class SampleFile:
    columns: dict[str, list[str]] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)  # keys of a feed file
    lines: list[str] = field(default_factory=list)  # in place of columns, where their positions are unknown
    records: int = 0  # in the whole file, where it was read to its end
    trailer: list[str] = field(default_factory=list)


class _BrokenQuote(SourceError):
    pass


def read_sample(path: Path) -> SampleFile:
    """Tries again with another encoding or quoting until the file parses. A draft marks each such key as a guess."""
    layout: dict[str, str] = {}
    while True:
        try:
            return _read(path, layout)
        except WrongEncoding:
            if "encoding" in layout:
                raise
            layout["encoding"] = "cp1252"
        except _BrokenQuote:
            layout["quoting"] = "none" if "quoting" in layout else "backslash"


def _read(path: Path, layout: dict[str, str]) -> SampleFile:
    name = str(path.absolute())
    with path.open("rb") as raw:
        found = members(raw, name, CONTRACT)
        member = next(
            (it for it in found if not (it.beside and any(each.is_control(it.name) for each in _CONTROLS))), None
        )
        if not member:
            raise SourceError(f"{name} holds only control files. Give a file with records.")
        stream = member.open()
        format = format_of(stream.peek(8), member.name)
        sample = SampleFile(layout={"format": format} | layout)
        _SAMPLERS.get(format, _self_describing)(stream, member.name, sample)
        _add_control_file(path, member, sample)
    if sample.lines:
        return sample
    if not _FEWEST_COLUMNS <= len(sample.columns) <= _MOST_COLUMNS or not any(sample.columns.values()):
        raise SourceError(
            f"{name} has no records of {_FEWEST_COLUMNS} to {_MOST_COLUMNS:,} columns. Choose another sample."
        )
    if words := [word for word in _NULL_WORDS if any(word in cells for cells in sample.columns.values())]:
        sample.layout["empty_values"] = words
        sample.columns = {it: ["" if cell in words else cell for cell in cells] for it, cells in sample.columns.items()}
    rows = len(next(iter(sample.columns.values())))
    for column, value in partition_values(member.name).items():
        sample.columns.setdefault(column, [value] * rows)
    return sample


def _self_describing(stream: io.BufferedReader, name: str, sample: SampleFile) -> None:
    for cells in read_table(stream, name, Layout({}), CONTRACT):
        if isinstance(cells, Cells):
            sample.records += len(cells.positions)
            sample.columns = sample.columns or {
                it: text[:SAMPLE_ROWS].to_pylist() for it, text in cells.columns.items()
            }


def _json(stream: io.BufferedReader, name: str, sample: SampleFile) -> None:
    found = islice(JsonStream(stream, name, CONTRACT, sample.layout.get("encoding")), SAMPLE_ROWS + 1)
    records = [dict(record) for record in found if isinstance(record, JsonObject)]
    sample.records = len(records) if len(records) <= SAMPLE_ROWS else 0
    for column in islice(dict.fromkeys(column for record in records for column in record), _MOST_COLUMNS + 1):
        values = (record.get(column) for record in records)
        sample.columns[column.strip()] = [str(it).strip() if isinstance(it, str | bool) else "" for it in values]


def _workbook(stream: io.BufferedReader, name: str, sample: SampleFile) -> None:
    sheets = {}
    with seekable(stream, name, CONTRACT.limits.pharmacy_file_bytes) as file:
        for each in Workbook(file, name, CONTRACT).sheets:
            _table((list(map(trim_cell, row)) for row in islice(each.rows(), 2**20)), sheet := SampleFile(), True)
            if sheet.columns:
                sheets[each.title] = sheet
    if not sheets:
        return
    title = max(
        sheets, key=lambda it: ("columns" not in sheets[it].layout, sheets[it].records * len(sheets[it].columns))
    )
    chosen = sheets[title]
    sample.columns, sample.records, sample.trailer = chosen.columns, chosen.records, chosen.trailer
    if len(alike := [it for it, sheet in sheets.items() if sheet.columns.keys() == chosen.columns.keys()]) > 1:
        why = f"{', '.join(alike)} have the same columns, and only one is read. If you need them all, ask for CSV"
        sample.layout["sheet"] = Guess(UNDECIDED, why)
    elif len(sheets) > 1:
        sample.layout["sheet"] = title
    sample.layout |= chosen.layout


def _text(stream: io.BufferedReader, name: str, sample: SampleFile) -> None:
    lines = Lines(Text(stream, sample.layout.get("encoding")), name, CONTRACT)
    candidates = declared_separator(lines) + SEPARATORS + "~^"
    top, quoting = lines.rest(), sample.layout.get("quoting", "double")

    def commonest_width(separator: str) -> tuple[int, int]:
        """The cells and the rows of the most common width."""
        widths = Counter(len(row) for row in top_rows(top, separator, "none") if len(row) >= _FEWEST_COLUMNS)
        return max(((width * rows, rows) for width, rows in widths.items()), default=(0, 0))

    separator = max(candidates, key=lambda it: sum(len(row) for row in top_rows(top, it, quoting) if row[2:]))
    if 2 * commonest_width(separator)[1] < sum(bool(re.search(r"\d{10}", line)) for line in top.splitlines()[:100]):
        _fixed(lines, sample)
        return
    sample.layout["delimiter"] = separator
    try:
        _table((list(map(trim_cell, row)) for row in split_rows(lines, separator, quoting, CONTRACT)), sample)
    except csv.Error:
        if quoting == "none":
            raise SourceError(f"{name}, line {lines.number}: it can't be split into cells. Check the file.") from None
        raise _BrokenQuote(name) from None


def _fixed(lines: Lines, sample: SampleFile) -> None:
    sample.layout["format"] = "fixed"
    top, count, last = list[tuple[str, int]](), 0, ""
    for texts, numbers in filled_lines(lines):
        room = SAMPLE_ROWS - len(top)
        top += zip(texts[:room].to_pylist(), numbers[:room].to_pylist(), strict=True)
        count, last = count + len(texts), texts[-1].as_py() if len(texts) else last
    usual = sorted(_digits(line) for line, _ in top)[len(top) // 2]

    def is_record(line: str) -> bool:
        return _digits(line) > 0.6 * usual

    titles = next(number for number, (line, _) in enumerate(top) if is_record(line))
    sample.layout |= {"skip_rows": top[titles][1] - 1} if titles else {}
    sample.lines, sample.records = [line for line, _ in top[titles:]], count - titles
    mark = re.match(r"[A-Za-z]+|99", last)
    if (
        mark
        and not is_record(last)
        and not any(line.startswith(mark[0]) for line in sample.lines[: sample.records - 1])
    ):
        sample.records -= 1
        sample.lines = sample.lines[: sample.records]
        sample.layout["trailer"] = {"starts_with": mark[0]} | _count_span(last, sample.records)
    if len(set(map(len, sample.lines))) > 1 and not any(line.endswith(" ") for line in sample.lines):
        sample.layout["trimmed_lines"] = True


_SAMPLERS = {"json": _json, "delimited": _text, "xlsx": _workbook}


def _digits(line: str) -> int:
    return sum(map(str.isdigit, line))


def _count_span(line: str, records: int) -> dict[str, Any]:
    for extra in (0, 1, 2):
        if found := re.search(rf"(?<!\d) *0*{records + extra}(?![1-9])", line):
            return {"count_field": f"{found.start() + 1}-{found.end()}"} | ({"extra_rows": extra} if extra else {})
    return {}


def _table(rows: Iterator[list[str]], sample: SampleFile, is_sheet: bool = False) -> None:
    top = list(islice(rows, 100))
    if not (filled := sorted(sum(map(bool, row)) for row in top if any(row))):
        return
    usual = filled[len(filled) // 2]
    start = max(range(len(top)), key=lambda number: (_names_in(top[number]), -number))
    if _names_in(header := top[start]) >= 0.7 * usual:
        below = top[start + 1 :]
    elif like_records := [number for number, row in enumerate(top) if has_numbers(row) and len(row) >= usual]:
        below = top[(start := like_records[0]) :]
        sample.layout["columns"] = header = [f"COLUMN_{number + 1}" for number in range(len(below[0]))]
    else:
        return
    if start:
        sample.layout["skip_rows"] = start
    records, last = list[list[str]](), header
    for last in (row for row in chain(below, rows) if any(row) and row != [END_OF_FILE]):
        sample.records += 1
        records += [last] if sample.records <= SAMPLE_ROWS else []
    indent = next(place for place, heading in enumerate(header) if heading or any(last[place : place + 1])) * is_sheet
    above = [row[indent:] or [""] for row in records[: sample.records - 1]]
    if above and (mark := _trailer_mark(last[indent:], above)):
        sample.records, sample.trailer, records = sample.records - 1, last[indent:], records[: len(above)]
        sample.layout["trailer"] = {"starts_with": mark} | _count_field(sample, mark, (0, 1, 2, start + 2))
    for place, heading in enumerate(header):
        if heading:
            sample.columns[heading] = [row[place] if place < len(row) else "" for row in records]


def _names_in(row: list[str]) -> int:
    """How like a header a row is. A record has numbers, and its text must not get into a draft."""
    cells = set(filter(None, row))
    return 0 if any(re.fullmatch(r"[-\d.,/: $()]{5,}|.{201,}", cell) for cell in cells) else len(cells)


def _trailer_mark(last: list[str], above: list[list[str]]) -> str | None:
    if 2 * sum(map(bool, last)) > sum(map(bool, above[0])) or not (mark := re.match(r"[A-Za-z]+|9+$", last[0])):
        return None
    # A reversal may have few cells too. Taken for a trailer, the last one of each file would be lost.
    if any(row[0].startswith(mark[0]) and (row[0] == mark[0]) == (last[0] == mark[0]) for row in above):
        return None
    return mark[0]


def _count_field(sample: SampleFile, mark: str, extras: tuple[int, ...]) -> dict[str, int]:
    counts = [cell.removeprefix(mark).replace(",", "").strip().lstrip("0") for cell in sample.trailer]
    for extra in extras:
        if str(sample.records + extra) in counts:
            found = {"count_field": counts.index(str(sample.records + extra)) + 1}
            return found | ({"extra_rows": extra} if extra else {})
    return {}


def _add_control_file(path: Path, member: Member, sample: SampleFile) -> None:
    beside = {it.name.lower(): it for it in path.parent.iterdir()}
    for control in _CONTROLS if "trailer" not in sample.layout else ():
        inner, outer = member.beside.get(control.control_of(member.name).lower()), control.control_of(path.name).lower()
        if inner or outer in beside:
            with inner() if inner else beside[outer].open("rb") as stream:
                content = stream.read(MOST_CONTROL_BYTES + 1)
            row = control_row(outer, content, CONTRACT, sample.layout.get("encoding"), sample.layout.get("delimiter"))
            sample.trailer = list(row.cells)
            sample.layout["trailer"] = {"file": control.control_file} | _count_field(sample, "", (0, 1))
            return
