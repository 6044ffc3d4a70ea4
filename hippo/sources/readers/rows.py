"""Rows of text to columns: find the header, pass over what is no record, and refuse what is ambiguous."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from hippo.errors import SourceError
from hippo.sources.columns import counting, strings
from hippo.sources.readers.cells import Cells, OtherNames
from hippo.sources.readers.layout import Layout, trim_cell

MOST_ROWS = 2**20  # as in a spreadsheet
MOST_ROWS_TO_HEADER = 100
END_OF_FILE = "\x1a"  # as DOS tools still write it
_BLOCK_CHARACTERS = 2**20
_LIKE_AN_NPI = re.compile(r"\d{9,10}")
_LIKE_A_CODE = re.compile(r"\d{10,11}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}")

Row = tuple[int, list[str]]  # its line, and its cells


class Table:
    """One file of text, or one sheet. `delimited` rows can have the wrong number of cells."""

    def __init__(self, name: str, layout: Layout, delimited: bool) -> None:
        self.name, self.layout, self.delimited = name, layout, delimited
        self.header: list[str] = []
        self.places: dict[str, int] = {}
        self.above: list[list[str]] = []
        self.width: int | None = None  # of the records, once one has shown it
        self.records = 0
        self._row_number = 0
        self._others = frozenset[str]()
        self._held: Row | None = None  # the trailer, unless more follows
        self._records_begin_like_it = False
        self._waiting: list[tuple[int, int, list[str]]] = []
        self._waiting_characters = 0

    def read(self, rows: Iterable[Row | pa.Table]) -> Iterator[Cells]:
        """An Arrow table stands for many plain records: their `line`, then the placed columns."""
        for row in rows:
            if isinstance(row, pa.Table):
                self._release_held()
                yield from self._flush()
                yield self._many(row)
                continue
            self._row_number += 1
            if self._row_number > MOST_ROWS and (self.layout.hand_kept or not self.delimited):
                raise self.error(row[0], f"there are over {MOST_ROWS:,} rows. Check that this is the right file.")
            if any(row[1]) and any(cells := list(map(trim_cell, row[1]))):
                yield from self._add(row[0], cells)
            if self._waiting_characters > _BLOCK_CHARACTERS:
                yield from self._flush()
        yield from self._flush()
        if self.header:
            self._check_trailer()

    def error(self, line: int, problem: str) -> SourceError:
        if self.layout.hand_kept:
            return SourceError(f"{self.name}, row {self._row_number}: {problem}")
        return SourceError(f"{self.name}, {'line' if self.delimited else 'row'} {line}: {problem}")

    def unreadable(self, line: int, problem: str) -> SourceError:
        """For the row that would have come next."""
        self._row_number += 1
        return self.error(line, problem)

    def _add(self, line: int, cells: list[str]) -> Iterator[Cells]:
        layout = self.layout
        if cells == [END_OF_FILE] and not layout.hand_kept:
            return
        self._release_held()
        if not layout.missing(cells):
            if cells != self.header:  # a further file, joined to the first, may have other columns
                yield from self._flush()
            self.header, self.width = cells, len(cells) if layout.hand_kept else None
            self.places = layout.places(cells, str(self.error(line, "")).removesuffix(": "))
            self._others = frozenset() if layout.hand_kept else layout.other_headings(cells, self.places)
        elif not self.header:
            self._add_title(line, cells)
        elif layout.trailer and cells[0].startswith(layout.trailer.starts_with):
            self._held = line, cells
        else:
            self._add_record(line, cells)

    def _add_title(self, line: int, cells: list[str]) -> None:
        layout = self.layout
        if any(map((_LIKE_AN_NPI if layout.hand_kept else _LIKE_A_CODE).fullmatch, cells)):
            if not layout.hand_kept and any(len(layout.missing(row)) < len(layout.missing(())) for row in self.above):
                raise layout.no_header(self.name, self.above)
            what, more = ("pharmacy", "") if layout.hand_kept else ("record", " If it is a title, set skip_rows.")
            raise self.error(line, f"it looks like a {what}, but has no header above it. {layout.header_remedy}{more}")
        if len(self.above) < MOST_ROWS_TO_HEADER:
            self.above.append(cells)

    def _add_record(self, line: int, cells: list[str]) -> None:
        if self.delimited:
            self._check_width(line, cells)
        cells += [""] * (len(self.header) - len(cells))
        self.records += 1
        wanted = [cells[self.places[column]] if column in self.places else "" for column in self.layout.columns]
        self._waiting.append((self._row_number if self.layout.hand_kept else self.records, line, wanted))
        self._waiting_characters += sum(map(len, wanted)) + 100

    def _check_width(self, line: int, cells: list[str]) -> None:
        split = "Put a value that holds the separator in quotes."
        if self.layout.hand_kept:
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
        short = "The file may be cut off, so get it again. If this is a trailer, declare it in the feed file."
        raise self.error(
            line, f"it has {len(cells)} fields, not {expected}. {split if len(cells) > expected else short}"
        )

    def _release_held(self) -> None:
        if held := self._held:
            self._held = None
            if self.delimited and len(held[1]) < len(self.header) and len(held[1]) != self.width:
                raise self.error(held[0], "there is more after this trailer. Keep each delivery in a file of its own.")
            self._records_begin_like_it = True
            self._add_record(*held)

    def _check_trailer(self) -> None:
        if not (trailer := self.layout.trailer):
            return
        if not self._held or (trailer.count_field is None and self._is_like_a_record(self._held[1])):
            raise SourceError(
                f"{self.name} doesn't end with a trailer that starts with {trailer.starts_with}, "
                "so it was probably cut off. Get the file again."
            )
        if trailer.count_field is None:
            return
        line, cells = self._held
        count = "".join(cells[trailer.count_field - 1 : trailer.count_field]).removeprefix(trailer.starts_with)
        if not re.fullmatch(r" *[0-9][0-9,]{0,19}", count):
            raise self.error(line, f"field {trailer.count_field} of the trailer is no count. Check count_field.")
        if (declared := int(count.replace(",", "")) - trailer.extra_rows) != self.records:
            problem = f"the trailer counts {declared:,} records, but the file has {self.records:,}. Get the file again"
            raise self.error(line, f"{problem}, or set extra_rows if the count takes in the header and the trailer.")

    def _is_like_a_record(self, cells: list[str]) -> bool:
        filled = sum(any(cells[place : place + 1]) for place in self.places.values())
        return self._records_begin_like_it and 2 * filled > len(self.places)

    def _flush(self) -> Iterator[Cells]:
        if self._waiting:
            positions, lines, rows = zip(*self._waiting, strict=True)
            self._waiting, self._waiting_characters = [], 0
            columns = dict(zip(self.layout.columns, map(strings, zip(*rows, strict=True)), strict=True))
            yield self._cells(pa.array(positions, pa.int32()), pa.array(lines, pa.int32()), columns)

    def _many(self, rows: pa.Table) -> Cells:
        first = 1 + (self._row_number if self.layout.hand_kept else self.records)
        self._row_number += len(rows)
        self.records += len(rows)
        if self.layout.hand_kept and self._row_number > MOST_ROWS:
            raise self.error(0, f"there are over {MOST_ROWS:,} rows. Check that this is the right file.")
        lines, *placed = (column.combine_chunks() for column in rows.columns)
        columns = {column: pa.repeat("", len(rows)) for column in self.layout.columns if column not in self.places}
        return self._cells(counting(first, len(rows)), lines, columns | dict(zip(self.places, placed, strict=True)))

    def _cells(self, positions: pa.Array, lines: pa.Array, columns: dict[str, pa.Array]) -> Cells:
        others = [OtherNames(positions[0].as_py(), self._others, len(positions))] if self._others else []
        return Cells(positions, lines, columns, others, [cell for row in self.above for cell in row if cell])
