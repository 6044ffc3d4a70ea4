"""Rows of text to columns: find the header, skip what is not a record, and refuse what is ambiguous."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from hippo.errors import SourceError
from hippo.sources.columns import counting, strings
from hippo.sources.readers.cells import Cells, OtherNames, TrailerRow
from hippo.sources.readers.layout import Layout, NoHeader, trim_cell
from hippo.sources.readers.lines import END_OF_FILE

MOST_ROWS = 2**20  # as in a spreadsheet
MOST_ROWS_TO_HEADER = 100
_BLOCK_CHARACTERS = 2**20
_DIGIT = re.compile(r"\d")
_LIKE_AN_NPI = re.compile(r"\d{9,10}")
_LIKE_A_CODE = re.compile(r"\d{10,11}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}")

Row = tuple[int, list[str]]  # its line, and its cells


def has_numbers(cells: list[str]) -> bool:
    """Whether as many cells have digits as in the smallest claim: a drug, a price, a quantity and a date."""
    return len(list(islice(filter(_DIGIT.search, cells), 4))) == 4


class Table:
    """One file of text, or one sheet. `delimited` rows can have the wrong number of cells."""

    def __init__(self, name: str, layout: Layout, delimited: bool) -> None:
        self.name, self.layout, self.delimited = name, layout, delimited
        self.header = list(layout.names)
        self.places = layout.places(self.header, name)
        self.may_be_indented = False  # as a sheet's table is when it starts in column B
        self.passed_numbers = False  # whether a row above the header may have been a record
        self.first_line = self.last_line = 0  # of the records that were read singly
        self.above: list[list[str]] = []
        self.width: int | None = None  # of the records, once one has shown it
        self.records = 0
        self._row_number = 0
        self._others = frozenset[str]()
        self._held: Row | None = None  # the trailer, unless more follows
        self._records_begin_like_it = False
        self._waiting: list[tuple[int, int, list[str]]] = []
        self._waiting_characters = 0

    def read(self, rows: Iterable[Row | pa.Table]) -> Iterator[Cells | TrailerRow]:
        """An Arrow table stands for many simple records: their `line`, then the placed columns."""
        for row in rows:
            if isinstance(row, pa.Table):
                self._release_held()
                yield from self._flush()
                yield self._many(row)
                continue
            self._row_number += 1
            if self._row_number > MOST_ROWS and (self.layout.hand_edited or not self.delimited):
                raise self.error(row[0], f"there are over {MOST_ROWS:,} rows. Check that this is the right file.")
            if any(row[1]) and any(cells := list(map(trim_cell, row[1]))):
                yield from self._add(row[0], cells)
            if self._waiting_characters > _BLOCK_CHARACTERS:
                yield from self._flush()
        yield from self._flush()
        if self.header and self.layout.last_row_starts:
            yield self._trailer()

    def indent(self, cells: list[str]) -> int:
        """The empty cells to the left of both the header and this row."""
        pairs = zip(cells, self.header, strict=False) if self.may_be_indented else ()
        return next((place for place, pair in enumerate(pairs) if any(pair)), 0)

    def begins_like_a_trailer(self, cells: list[str]) -> bool:
        start = self.layout.last_row_starts
        return bool(start and cells and cells[self.indent(cells)].startswith(start))

    def has_few_cells(self, cells: list[str]) -> bool:
        return 2 * sum(any(cells[place : place + 1]) for place in self.places.values()) <= len(self.places)

    def error(self, line: int, problem: str) -> SourceError:
        if self.layout.hand_edited:
            return SourceError(f"{self.name}, row {self._row_number}: {problem}")
        return SourceError(f"{self.name}, {'line' if self.delimited else 'row'} {line}: {problem}")

    def unreadable(self, line: int, problem: str) -> SourceError:
        """For the row that would have come next."""
        self._row_number += 1
        return self.error(line, problem)

    def _add(self, line: int, cells: list[str]) -> Iterator[Cells]:
        layout = self.layout
        if cells == [END_OF_FILE] and not layout.hand_edited:
            return
        self._release_held()
        if not layout.missing(cells):
            if cells != self.header:  # another file, joined to the first, may have other columns
                yield from self._flush()
            self.header, self.width = cells, len(cells) if layout.hand_edited else None
            self.places = layout.places(cells, str(self.error(line, "")).removesuffix(": "))
            self._others = frozenset() if layout.hand_edited else layout.other_headings(cells, self.places)
        elif not self.header:
            self._add_title(line, cells)
        elif self.begins_like_a_trailer(cells):
            self._held = line, cells
        else:
            self._add_record(line, cells)

    def _add_title(self, line: int, cells: list[str]) -> None:
        layout = self.layout
        if any(map((_LIKE_AN_NPI if layout.hand_edited else _LIKE_A_CODE).fullmatch, cells)):
            if not layout.hand_edited and any(len(layout.missing(row)) < len(layout.missing(())) for row in self.above):
                raise layout.no_header(self.name, self.above)
            what, more = ("pharmacy", "") if layout.hand_edited else ("record", " If it is a title, set skip_rows.")
            problem = f"it looks like a {what}, but has no header above it. {layout.header_remedy}{more}"
            raise NoHeader(str(self.error(line, problem)))
        self.passed_numbers = self.passed_numbers or has_numbers(cells)
        if len(self.above) < MOST_ROWS_TO_HEADER:
            self.above.append(cells)

    def _add_record(self, line: int, cells: list[str]) -> None:
        if self.delimited:
            self._check_width(line, cells)
        cells += [""] * (len(self.header) - len(cells))
        self.records += 1
        self.first_line, self.last_line = self.first_line or line, line
        wanted = [cells[self.places[column]] if column in self.places else "" for column in self.layout.columns]
        self._waiting.append((self._row_number if self.layout.hand_edited else self.records, line, wanted))
        self._waiting_characters += sum(map(len, wanted)) + 100

    def _check_width(self, line: int, cells: list[str]) -> None:
        split = "Put a value that holds the separator in quotes."
        if self.layout.hand_edited:
            if len(cells) > len(self.header) and any(cells[max(self.places.values()) + 1 :]):
                raise self.error(line, f"it has more cells than the header. {split}")
            return
        if len(cells) == self.width:
            return
        # Some programs end each record, or only the header, with a separator.
        named = max(place for place, heading in enumerate(self.header, start=1) if heading)
        if self.width is None and len(cells) >= named and not any(cells[len(self.header) :]):
            self.width = len(cells)
            return
        expected = self.width or len(self.header)
        remedy = split if len(cells) > expected else "The file may be cut off, so get it again."
        if self.layout.names and self.width is None:
            remedy = "Check that columns names every field, and that skip_rows leaves out any title."
        elif len(cells) < expected and not self.layout.trailer:
            remedy += " If this is a trailer, declare it in the feed file."
        raise self.error(line, f"it has {len(cells)} fields, not {expected}. {remedy}")

    def _release_held(self) -> None:
        if held := self._held:
            self._held = None
            if self.delimited and len(held[1]) < len(self.header) and len(held[1]) != self.width:
                raise self.error(held[0], "there is more after this trailer. Ask for each delivery in its own file.")
            self._records_begin_like_it = True
            self._add_record(*held)

    def _trailer(self) -> TrailerRow:
        if not self._held or not self.layout.trailer:
            raise self.layout.no_trailer(self.name)
        line, cells = self._held
        if not self.layout.trailer.places and self._records_begin_like_it and not self.has_few_cells(cells):
            raise self.layout.no_trailer(self.name)
        return TrailerRow(str(self.error(line, "")).removesuffix(": "), cells[self.indent(cells) :])

    def _flush(self) -> Iterator[Cells]:
        if self._waiting:
            positions, lines, rows = zip(*self._waiting, strict=True)
            self._waiting, self._waiting_characters = [], 0
            columns = dict(zip(self.layout.columns, map(strings, zip(*rows, strict=True)), strict=True))
            yield self._cells(pa.array(positions, pa.int32()), pa.array(lines, pa.int32()), columns)

    def _many(self, rows: pa.Table) -> Cells:
        first = 1 + (self._row_number if self.layout.hand_edited else self.records)
        self._row_number += len(rows)
        self.records += len(rows)
        if self.layout.hand_edited and self._row_number > MOST_ROWS:
            raise self.error(0, f"there are over {MOST_ROWS:,} rows. Check that this is the right file.")
        lines, *placed = (column.combine_chunks() for column in rows.columns)
        columns = {column: pa.repeat("", len(rows)) for column in self.layout.columns if column not in self.places}
        return self._cells(counting(first, len(rows)), lines, columns | dict(zip(self.places, placed, strict=True)))

    def _cells(self, positions: pa.Array, lines: pa.Array, columns: dict[str, pa.Array]) -> Cells:
        others = [OtherNames(positions[0].as_py(), self._others, len(positions))] if self._others else []
        return Cells(positions, lines, columns, others, [cell for row in self.above for cell in row if cell])
