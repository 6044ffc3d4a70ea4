"""Which columns are wanted of a table, and what is known of how it is laid out."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from hippo.errors import SourceError
from hippo.sources.feed_layout import Trailer

INVISIBLE = "\ufeff\u200b"
_LIKE_A_VALUE = re.compile(r"[-\d.,/: $()]*\d[-\d.,/: $()]*")
_WITHOUT_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))


def trim_cell(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_WITHOUT_INVISIBLE)).strip()


class NoHeader(SourceError):
    pass


@dataclass(frozen=True)
class Layout:
    # Each column's accepted headings, the preferred one first. If it is empty, every column is wanted.
    columns: Mapping[str, Sequence[str]]
    optional: frozenset[str] = frozenset()  # columns that are empty where the table lacks them
    fold: Callable[[str], str] = str.lower  # headings match if this makes them equal
    # A list that people edit by hand, such as the pharmacies: rows may be short, and are numbered as in the sheet.
    hand_edited: bool = False
    format: str | None = None  # where the file's name may not tell
    delimiter: str | None = None  # tried before the usual ones
    quoting: str = "double"
    encoding: str | None = None
    sheet: str | None = None
    skip_rows: int = 0
    names: Sequence[str] = ()  # of all its columns, where the file has no header
    spans: Sequence[slice] = ()  # of those columns, in a fixed-width line
    trimmed_lines: bool = False
    trailer: Trailer | None = None
    total_has_comma: bool = False  # the trailer's total is written with a decimal comma
    amounts: frozenset[str] = frozenset()
    whole_amounts: frozenset[str] = frozenset()  # those whose decimals are implied
    times: frozenset[str] = frozenset()  # columns from which a feed takes a day
    is_feed: bool = False  # messages can then name a feed file's keys
    decimal_commas: frozenset[str] = frozenset()  # columns whose typed numbers are to be written with a comma
    remedy: str = ""  # for a missing column

    @cached_property
    def headings(self) -> dict[str, list[str]]:
        return {column: list(map(self.fold, headings)) for column, headings in self.columns.items()}

    @cached_property
    def last_row_starts(self) -> str | None:
        """How the file's own trailer begins, if it has one."""
        return self.trailer.starts_with if self.trailer and not self.has_control_file else None

    @property
    def has_control_file(self) -> bool:
        return bool(self.trailer and self.trailer.file)

    def missing(self, cells: Iterable[str]) -> list[str]:
        """The required columns that these trimmed cells don't name. None are missing from a header."""
        found = set(map(self.fold, cells))
        return [key for key, names in self.headings.items() if found.isdisjoint(names) and key not in self.optional]

    def places(self, header: Sequence[str], where: str) -> dict[str, int]:
        if not self.columns:
            return {heading: place for place, heading in enumerate(header) if heading}
        folded, places = list(map(self.fold, header)), {}
        for column, headings in self.headings.items():
            if heading := next((heading for heading in headings if heading in folded), None):
                if (count := folded.count(heading)) > 1:
                    remedy = "Keep one." if self.hand_edited else "Ask for a file that has only one."
                    raise SourceError(f"{where}: {count} columns are named {self.columns[column][0]}. {remedy}")
                places[column] = folded.index(heading)
        return places

    def other_headings(self, header: Sequence[str], places: Mapping[str, int]) -> frozenset[str]:
        return frozenset(cell.lower() for place, cell in enumerate(header) if cell and place not in places.values())

    def no_header(self, name: str, rows: Iterable[Sequence[str]]) -> NoHeader:
        """Explains by the row that is most like a header."""
        cells = min(rows, key=lambda row: (len(self.missing(row)), -len(row)), default=())
        missing, required = self.missing(cells), self.missing(())
        spare = {self.fold(cell): cell for cell in cells if len(cell) <= 100}
        for heading in (heading for headings in self.headings.values() for heading in headings):
            spare.pop(heading, None)
        # Any other row may be a record. Of that, only a cell that spells the wanted name itself is quoted.
        is_header = 2 * len(missing) <= len(required) and not any(map(_LIKE_A_VALUE.fullmatch, cells))
        near = {
            key: get_close_matches(self.headings[key][0], spare, 2, 0.7)
            if is_header
            else [cell for cell in spare if _letters(cell) == _letters(self.headings[key][0]) != ""][:1]
            for key in missing
        }
        if len(missing) == len(required) and not any(near.values()):
            below = f" below line {self.skip_rows} (skip_rows)" if self.skip_rows else ""
            return NoHeader(f"{name} has no header row{below}. {self.header_remedy} {self.remedy}".strip())
        wrong = ", ".join(
            self.columns[key][0] + (f" (near: {', '.join(map(spare.__getitem__, near[key]))})" if near[key] else "")
            for key in missing
        )
        renamed = " A renamed column goes under aliases, and one that may be absent under optional_columns."
        return NoHeader(f"{name} has no column {wrong}. {self.remedy or self.header_remedy}{renamed * self.is_feed}")

    def no_trailer(self, name: str) -> SourceError:
        return SourceError(
            f"{name} doesn't end with a trailer that starts with {self.last_row_starts}, "
            "so it was probably cut off. Get the file again."
        )

    @property
    def header_remedy(self) -> str:
        *first, last = (self.columns[column][0] for column in self.missing(()))
        names = f"{', '.join(first)}{' and ' if first else ''}{last}"
        if self.is_feed:
            return f"One should name {names}. If the files have none, list their columns, or use format: fixed."
        return f"Start it with a row that names the columns {names}."


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading)
