"""Delimited text, however a person or a program saved it.

Arrow reads a piece of plain, one-line records at once. It forgives broken quotes and can't say where an error is, so
any other piece is read row by row.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hippo.errors import SourceError
from hippo.sources.columns import counting, matches, strings, trim
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.layout import INVISIBLE, Layout, trim_cell
from hippo.sources.readers.rows import END_OF_FILE, MOST_ROWS_TO_HEADER, Row, Table
from hippo.sources.readers.text import Text, Undecodable

SEPARATORS = ",;\t|"
_READ_BYTES = 2**20
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^\w\r\n"])"?(\r\n?|\n)', re.IGNORECASE)  # Excel obeys it, and hides it
_MARK_OF_JOINED_FILE = re.compile("(?<![^\r\n])\ufeff")


def read_delimited(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells]:
    lines = Lines(Text(stream, layout.encoding), name, contract)
    separators = lines.declared_separator() + (layout.delimiter or "") + SEPARATORS
    for _ in islice(lines, layout.skip_rows):
        pass
    separator = _separator(lines.rest(), separators, name, layout)
    table = Table(name, layout, delimited=True)
    yield from table.read(_rows(lines, separator, table))
    if not table.header:
        raise layout.no_header(name, table.above)


def top_rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = (line[0] for line in _LINE.finditer(text))
    with suppress(csv.Error):
        for row in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), MOST_ROWS_TO_HEADER):
            yield list(map(trim_cell, row))


def _separator(top: str, separators: str, name: str, layout: Layout) -> str:
    """The first with which the text has a header."""
    for separator in separators:
        if not all(map(layout.missing, top_rows(top, separator))):
            return separator
    if not top.strip():
        raise SourceError(f"{name} is empty: it has no header row. It was probably cut off, so get it again.")
    raise layout.no_header(name, (row for separator in separators for row in top_rows(top, separator)))


class Lines:
    """The text's lines, held a piece at a time. A piece ends with a line."""

    def __init__(self, text: Text, name: str, contract: Contract) -> None:
        self.number = 0  # of the last line read
        self.pieces = 0
        self._source, self._name, self._contract = text, name, contract
        self._piece, self._offset, self._carried = "", 0, ""
        self._padding: re.Pattern[str] | None = None
        self._in_quotes = False
        self._record: tuple[int, int] | None = None  # its first line, and its length so far

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        self._load()
        if not (line := _LINE.match(self._piece, self._offset)[0]):  # type: ignore[index]
            raise StopIteration
        self._check_length(line)
        self.skip(len(line), 1)
        if self._record:
            first, length = self._record = self._record[0], self._record[1] + len(line)
            if length > (limit := self._contract.limits.record_characters):
                problem = f"the record is over {limit:,} characters. Check its quotes."
                raise SourceError(f"{self._name}, line {first}: {problem}")
        return line

    def rest(self) -> str:
        """Of this piece."""
        self._load()
        return self._piece[self._offset :]

    def declared_separator(self) -> str:
        if declared := _DECLARED_SEPARATOR.match(self.rest()):
            next(self)
        return declared[1] if declared else ""

    def start_record(self) -> None:
        """One with line ends in its cells mustn't be longer than one line may be."""
        self._record = self.number + 1, 0

    def at_new_piece(self, last: int) -> bool:
        self._load()
        return self.pieces != last

    def skip(self, characters: int, lines: int) -> None:
        self._offset += characters
        self.number += lines

    def drop_spaces_after_quotes(self, separator: str) -> None:
        """The strict reader, which notices an unclosed quote, would also refuse spaces after a closed one."""
        self._padding = re.compile(rf'("(?:[^"]++|"")*+")(?: ++(?=[{re.escape(separator)}\r\n]|\Z))?')
        self._piece, self._offset = self._unpadded(self.rest()), 0

    def _load(self) -> None:
        while self._offset == len(self._piece) and not self._source.at_end:
            self._check_length(self._carried)
            text, wanted = self._carried, len(self._carried) + _READ_BYTES // 2
            try:
                while len(text) <= wanted and not self._source.at_end:
                    text += self._source.read(_READ_BYTES)
            except Undecodable as error:
                raise error.after(self.number + text.count("\n"), self._name) from None
            end = len(text) if self._source.at_end else max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            piece, self._carried = text[:end], text[end:]
            if self._contract.reading.joined_files and "\ufeff" in piece:
                piece = _MARK_OF_JOINED_FILE.sub("", piece)
            self._piece, self._offset, self.pieces = self._unpadded(piece), 0, self.pieces + 1

    def _unpadded(self, piece: str) -> str:
        if not self._padding or '"' not in piece:
            return piece
        opened = '"' * self._in_quotes
        self._in_quotes ^= piece.count('"') % 2 == 1
        return self._padding.sub(r"\1", opened + piece)[len(opened) :] if '" ' in piece else piece

    def _check_length(self, line: str) -> None:
        if len(line) > (limit := self._contract.limits.record_characters):
            problem = f"is over {limit:,} characters. Check that this is the right file."
            raise SourceError(f"{self._name}, line {self.number + 1} {problem}")


def _rows(lines: Lines, separator: str, table: Table) -> Iterator[Row | pa.Table]:
    lines.drop_spaces_after_quotes(separator)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    tried = 0
    while True:
        if table.width and lines.at_new_piece(tried):
            tried = lines.pieces
            if plain := _plain_records(lines, separator, table):
                yield plain
                continue
        line = lines.number + 1
        if not table.layout.hand_kept:  # a list is limited as a whole
            lines.start_record()
        try:
            row = next(reader)
            if lines.number > line and any(_swallowed_a_row(cell, separator, table) for cell in row):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            problem = "a quote isn't closed where its cell ends. Close it, and write a quote inside a cell twice."
            raise table.unreadable(line, f"{problem} If the file is cut off, get it again.") from None
        yield line, row


def _swallowed_a_row(cell: str, separator: str, table: Table) -> bool:
    """Two stray quotes make one cell of all the rows between them."""
    if "\n" not in cell and "\r" not in cell:
        return False
    if table.layout.hand_kept:
        mark = re.escape(separator)
        return bool(re.search(rf"\d{{10}} *{mark}|{mark} *\d{{10}}", cell))
    return bool(table.header) and cell.count(separator) >= len(table.header) - 1 and bool(re.search(r"\d{4}", cell))


def _plain_records(lines: Lines, separator: str, table: Table) -> pa.Table | None:
    """The rest of the piece, if every line is a record. The last may be a trailer, so it is left."""
    text = lines.rest()
    last = len(text.rstrip(f' \t\r\n"{END_OF_FILE}{separator}'))
    text = text[: max(text.rfind("\n", 0, last), text.rfind("\r", 0, last)) + 1]
    width, mark = table.width or 0, f"\\x{{{ord(separator):x}}}"
    if not text or not separator.isascii() or separator == " " or max(table.places.values()) >= width:
        return None
    well_quoted = rf'(?:(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark}]*)[\r\n{mark}])*'
    if '"' in text and not matches(strings([text]), well_quoted).true_count:
        return None
    # A cell beyond the header must be empty, and in a list a later header may have its columns anywhere.
    beyond = range(len(table.header), width)
    places = range(width) if table.layout.hand_kept else {*table.places.values(), *beyond}
    try:
        cells = _parse(text, separator, width, list(places))
    except pa.ArrowInvalid:
        return None
    placed = [cells[place] for place in table.places.values()]
    if (
        any(pc.max(pc.binary_length(cells[place])).as_py() for place in beyond)
        or _has_blank_row(placed)
        or _may_repeat_the_header(list(cells.values()) if table.layout.hand_kept else placed[:1], table)
    ):
        return None
    records = pa.table([counting(lines.number + 1, len(placed[0])), *placed], ["line", *table.places])
    lines.skip(len(text), len(records))
    return records


def _parse(text: str, separator: str, width: int, places: list[int]) -> dict[int, pa.Array]:
    data, names = text.encode(), list(map(str, places))
    columns = pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, include_columns=names, column_types=dict.fromkeys(names, pa.string())
        ),
    ).columns
    for character in filter(text.__contains__, INVISIBLE):
        columns = [pc.replace_substring(column, character, "") for column in columns]
    return {place: trim(column.combine_chunks()) for place, column in zip(places, columns, strict=True)}


def _has_blank_row(columns: list[pa.Array]) -> bool:
    blank = accumulate((pc.equal(column, "") for column in columns), pc.and_)
    return all(so_far.true_count for so_far in blank)


def _may_repeat_the_header(columns: list[pa.Array], table: Table) -> bool:
    spellings = (heading for headings in table.layout.columns.values() for heading in headings)
    headings = strings([heading.lower() for heading in (*table.header, *spellings) if heading])
    return any(pc.is_in(pc.utf8_lower(column), headings).true_count for column in columns)
