"""The rows of a pharmacy list, however a person or a spreadsheet saved it. What is ambiguous is refused."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import IO

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT

MOST_ROWS = 2**20  # as in a spreadsheet
MOST_ROWS_TO_HEADER = 100
_SEPARATORS = ",;\t|"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_LIKE_AN_NPI = re.compile(r"\d{9,10}")

Rows = Iterator[tuple[int, dict[str, str]]]


def read_sheet(stream: IO[bytes], name: str, columns: Mapping[str, str]) -> Rows:
    """Each row's number, as a spreadsheet shows it, and its cells by field. `columns` maps headings to fields."""
    content = stream.read()
    if content.startswith(_OLD_EXCEL) or name.lower().endswith(".xls"):
        raise SourceError(f"{name} is an old .xls workbook or has a password. Save it as plain .xlsx, or as CSV.")
    if content.startswith(_ZIP) or name.lower().endswith(".xlsx"):
        return _read_workbook(content, name, columns)
    return _read_text(_decode(content, name), name, columns)


class _Table:
    """Finds the header among rows of text, and picks the wanted cells from the rows below it."""

    def __init__(self, name: str, columns: Mapping[str, str]) -> None:
        self.name, self.columns = name, columns
        self.fields = list(dict.fromkeys(columns.values()))
        self.places: dict[str, int] = {}
        self.width = 0

    def is_header(self, cells: list[str]) -> bool:
        headings = {_trim(cell).lower() for cell in cells}
        return {field for heading, field in self.columns.items() if heading in headings} == set(self.fields)

    def read(self, rows: Iterable[list[str]], may_be_split: bool = False) -> Rows:
        for number, row in enumerate(rows, start=1):
            if number > MOST_ROWS:
                raise self.error(number, f"there are over {MOST_ROWS:,} rows. Keep only the pharmacy list.")
            if not any(row) or not any(cells := [_trim(cell) for cell in row]):
                continue
            if self.is_header(cells):
                self.places = {field: self._place(field, cells, number) for field in self.fields}
                self.width = len(cells)
            elif self.places:
                if may_be_split and len(cells) > self.width and any(cells[max(self.places.values()) + 1 :]):
                    problem = "it has more cells than the header. Put a name that holds the separator in quotes."
                    raise self.error(number, problem)
                cells += [""] * (self.width - len(cells))
                yield number, {field: cells[place] for field, place in self.places.items()}
            elif any(map(_LIKE_AN_NPI.fullmatch, cells)):
                raise self.error(number, f"it looks like a pharmacy, but has no header above it. {self._remedy}")

    def error(self, number: int, problem: str) -> SourceError:
        return SourceError(f"{self.name}, row {number}: {problem}")

    def no_header(self) -> SourceError:
        return SourceError(f"{self.name} has no header row. {self._remedy}")

    @property
    def _remedy(self) -> str:
        return f"Start the list with a row that names the columns {' and '.join(self.fields)}."

    def _place(self, field: str, header: list[str], number: int) -> int:
        named = [place for place, cell in enumerate(header) if self.columns.get(cell.lower()) == field]
        places = [place for place in named if header[place].lower() == field] or named
        if len(places) > 1:
            raise self.error(number, f"{len(places)} columns are named {field}. Keep one.")
        return places[0]


def _trim(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_INVISIBLE)).strip()


def _read_workbook(content: bytes, name: str, columns: Mapping[str, str]) -> Rows:
    from hippo.sources.workbook import worksheets  # openpyxl is slow to import

    lists, has_header = {}, False
    for title, rows in worksheets(content, name):
        table = _Table(f"{name}, sheet {title!r}", columns)
        if pharmacies := list(table.read(rows)):
            lists[title] = pharmacies
        has_header |= bool(table.places)
    if not has_header:
        raise _Table(name, columns).no_header()
    # They may be parts of one list, or last month's beside this month's.
    if len(lists) > 1:
        raise SourceError(
            f"{name} has a pharmacy list on several sheets ({', '.join(map(repr, lists))}), hidden ones included. "
            "Keep the current list on one sheet, or save each part as a file of its own."
        )
    for pharmacies in lists.values():
        yield from pharmacies


def _decode(content: bytes, name: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise SourceError(f"{name}, line {line}: the text is in an unknown encoding. Save it as CSV UTF-8.") from None


def _read_text(text: str, name: str, columns: Mapping[str, str]) -> Rows:
    table, separators = _Table(name, columns), _SEPARATORS
    # Excel obeys this line and doesn't show it.
    if declared := re.match(r'"?sep=([^\w\r\n"])"?(\r\n?|\n)', text, re.IGNORECASE):
        text, separators = text[declared.end() :], declared[1] + separators
    for separator in separators:
        with suppress(csv.Error):
            top = islice(
                csv.reader(_lines(text, name), delimiter=separator, skipinitialspace=True), MOST_ROWS_TO_HEADER
            )
            if any(map(table.is_header, top)):
                return table.read(_split(text, separator, table), may_be_split=True)
    raise table.no_header()


def _split(text: str, separator: str, table: _Table) -> Iterator[list[str]]:
    mark = re.escape(separator)
    # The strict reader, which notices an unclosed quote, would also refuse spaces after a closed one.
    text = re.sub(rf'("(?:[^"]++|"")*+")(?: ++(?=[{mark}\r\n]|\Z))?', r"\1", text)
    swallowed_row = re.compile(rf"\d{{10}} *{mark}|{mark} *\d{{10}}")
    number = 0
    try:
        reader = csv.reader(_lines(text, table.name), delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            if any(("\n" in cell or "\r" in cell) and swallowed_row.search(cell) for cell in row):
                raise csv.Error
            number += 1
            yield row
    except csv.Error:
        problem = "a quote isn't closed where its cell ends. Close it, and write a quote inside a cell twice."
        raise table.error(number + 1, problem) from None


def _lines(text: str, name: str) -> Iterator[str]:
    for number, line in enumerate(io.StringIO(text, newline=""), start=1):
        if len(line) > CONTRACT.limits.record_characters:
            limit = f"{CONTRACT.limits.record_characters:,} characters"
            raise SourceError(f"{name}, line {number} is over {limit}. Check that this is a pharmacy list.")
        yield line
