"""The cells of an .xlsx workbook as text, a row at a time.

No library tells all that decides whether a cell can be trusted: calamine hides errors and number formats, and openpyxl
gives a formula or its result, and fails on strict OOXML. So this reads the XML, and leaves dates to openpyxl.
"""

import posixpath
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from functools import cache, partial
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from hippo.errors import SourceError
from hippo.sources.contract import Contract

MOST_CELLS = 10_000_000
EXACT_DIGITS = 10**15  # a spreadsheet keeps no more
_MOST_COLUMNS = 2**14  # as in a spreadsheet
_MOST_CHARACTERS = 2**31  # a shared string may stand in every cell
_ALLOWANCE = 2 * 2**20  # a small workbook may compress as well as it likes
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_NDC_FORMATS = ("00000-0000-00", "0000-0000-00", "00000-000-00", "00000-0000-0")
_FAILED = "#VALUE!"

Attributes = dict[str, str]


class Number(str):
    """A cell that holds a number, not text."""


class Merged(NamedTuple):
    """Columns and rows, from 1."""

    left: int
    top: int
    right: int
    bottom: int


class Sheet:
    def __init__(self, book: "Workbook", title: str, part: str) -> None:
        self.book, self.title, self._part = book, title, part
        self.merged: list[Merged] = []  # known once the rows are read
        # The stored result of each formula in the row last given, by its place. None if it has none.
        self.formulas: dict[int, str | None] = {}

    def rows(self) -> Iterator[list[str]]:
        """Empty ones included."""
        parser, last = _SheetParser(self.book, self.merged), 0
        for _ in self.book.parse(self._part, parser.start, parser.end, parser.text):
            for number, cells, formulas in parser.rows:
                self.formulas = {}
                yield from ([] for _ in range(last + 1, number))
                self.book.count(cells, self.title, number)
                self.formulas, last = formulas, number
                yield cells
            parser.rows.clear()


class Workbook:
    def __init__(self, file: IO[bytes], name: str, contract: Contract) -> None:
        self.name, self._cells, self._characters = name, 0, 0
        self.sheets: list[Sheet] = []
        self.awaits_calculation = False  # its writer asks whatever opens it to work out the formulas
        self.epoch = WINDOWS_EPOCH
        with reading(name):
            self._package = open_package(file, name, contract)
            self._parts = {part.replace("\\", "/").lower(): part for part in self._package.namelist()}
            main = dict(self._relations("").values()).get("officeDocument", "xl/workbook.xml")
            relations = self._relations(main)
            for _, tag, attributes in self._elements(main):
                self._note(tag, attributes, relations)
            parts = {kind: part for kind, part in relations.values() if part in self._parts}
            self.strings = self._strings(parts["sharedStrings"]) if "sharedStrings" in parts else []
            self.styles = self._styles(parts["styles"]) if "styles" in parts else {}

    def parse(self, part: str, start: Any, end: Any = None, text: Any = None) -> Iterator[None]:
        """Calls the handlers, and yields after each piece."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
        parser.StartDoctypeDeclHandler = _refuse  # its entities could unfold without limit
        with reading(self.name):
            xml = self._package.open(self._parts[part])
        size, piece = 2**16, b" "
        while piece:
            with reading(self.name):
                parser.Parse(piece := xml.read(size), not piece)
            # expat reads an unfinished tag again from its start, so a long one needs ever larger pieces.
            size = max(2**16, xml.tell() - parser.CurrentByteIndex)
            yield

    def count(self, cells: list[str], title: str, row: int) -> None:
        self._cells += len(cells)
        self._characters += sum(map(len, cells))
        if self._cells > MOST_CELLS or self._characters > _MOST_CHARACTERS:
            raise SourceError(
                f"{self.name}, sheet {title!r}, row {row}: the workbook spans over {MOST_CELLS:,} cells or 2 GiB of "
                "text. Copy the table into a new workbook, or save it as CSV."
            )

    def _note(self, tag: str, attributes: Attributes, relations: dict[str, tuple[str, str]]) -> None:
        if tag == "sheet":
            kind, part = relations[next(value for key, value in attributes.items() if key.endswith(":id"))]
            self.sheets += [Sheet(self, attributes["name"], part)] if kind == "worksheet" else []
        elif tag == "workbookPr" and attributes.get("date1904") in ("1", "true"):
            self.epoch = MAC_EPOCH
        elif tag == "calcPr":
            self.awaits_calculation = attributes.get("fullCalcOnLoad") in ("1", "true")

    def _elements(self, part: str) -> Iterator[tuple[str, str, Attributes]]:
        """Each one's parent, its tag and its attributes."""
        found, path = list[tuple[str, str, Attributes]](), [""]

        def start(tag: str, attributes: Attributes) -> None:
            found.append((path[-1], tag := tag.rpartition(":")[2], attributes))
            path.append(tag)

        for _ in self.parse(part, start, lambda tag: path.pop()):
            yield from found
            found.clear()

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """By ID, the kind and the part."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            it["Id"]: (
                it["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, it["Target"].replace("\\", "/"))).lstrip("/").lower(),
            )
            for _, tag, it in (self._elements(listing) if listing in self._parts else ())
            if tag == "Relationship"
        }

    def _strings(self, part: str) -> list[str]:
        parser = _SheetParser(self, [])
        for _ in self.parse(part, parser.start, parser.end, parser.text):
            pass
        return parser.strings

    def _styles(self, part: str) -> dict[str, Callable[[float], str]]:
        """How to write a number, for each style whose format changes what it means."""
        codes, used = {str(number): code for number, code in BUILTIN_FORMATS.items()}, []
        for parent, tag, attributes in self._elements(part):
            if (parent, tag) == ("numFmts", "numFmt"):
                codes[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")[:255]
            elif (parent, tag) == ("cellXfs", "xf"):
                used.append(attributes.get("numFmtId", "0"))
        writers = {number: _writer(codes.get(number, ""), self.epoch) for number in set(used)}
        return {str(style): writer for style, number in enumerate(used) if (writer := writers[number])}


class _SheetParser:
    """Handlers for a sheet's XML, and for the shared strings, which are written like a cell's own."""

    def __init__(self, book: Workbook, merged: list[Merged]) -> None:
        self.book, self.merged = book, merged
        self.rows: list[tuple[int, list[str], dict[int, str | None]]] = []
        self.strings: list[str] = []
        self.number, self.place = 0, -1
        self.cells: list[str] = []
        self.formulas: dict[int, str | None] = {}
        self.cell: Attributes = {}
        self.pieces: list[str] = []
        self.in_value = self.in_pronunciation = self.in_formula = self.has_formula = False

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "c":
            self.cell, self.pieces, self.has_formula = attributes, [], False
        elif tag == "v" or tag == "t":
            self.in_value = not self.in_pronunciation
        elif tag == "row":
            if (number := int(attributes.get("r", self.number + 1))) <= self.number:
                raise ValueError
            self.number, self.place, self.cells, self.formulas = number, -1, [], {}
        elif tag == "f":
            self.in_formula = self.has_formula = True
        elif tag == "si" or tag == "is":
            self.pieces = []
        elif tag == "rPh":
            self.in_pronunciation = True
        elif tag == "mergeCell":
            if None not in (bounds := range_boundaries(attributes["ref"])):
                self.merged.append(Merged(*bounds))
        elif ":" in tag:
            self.start(tag.rpartition(":")[2], attributes)

    def text(self, piece: str) -> None:
        if self.in_value:
            self.pieces.append(piece)
        elif self.in_formula and piece.startswith("SUBTOTAL("):  # a table's row of totals, which is no record
            self.has_formula = False

    def end(self, tag: str) -> None:
        if tag == "v" or tag == "t":
            self.in_value = False
        elif tag == "c":
            reference, stored = self.cell.get("r"), "".join(self.pieces)
            self.place = place = _place(reference.rstrip("0123456789")) if reference else self.place + 1
            if self.has_formula:
                self.formulas[place] = stored if stored or self.cell.get("t") == "str" else None
            if stored:
                if place == len(self.cells) < _MOST_COLUMNS:
                    self.cells.append(self._value(stored))
                elif place >= _MOST_COLUMNS:
                    raise ValueError
                else:
                    self.cells += [""] * (place + 1 - len(self.cells))
                    self.cells[place] = self._value(stored)
        elif tag == "row":
            self.rows.append((self.number, self.cells, self.formulas))
        elif tag == "f":
            self.in_formula = False
        elif tag == "si":
            self.strings.append(unescaped("".join(self.pieces)))
        elif tag == "rPh":
            self.in_pronunciation = False
        elif ":" in tag:
            self.end(tag.rpartition(":")[2])

    def _value(self, stored: str) -> str:
        match self.cell.get("t", "n"):
            case "s":
                return self.book.strings[int(stored)]
            case "n":
                try:
                    return self.book.styles.get(self.cell.get("s", "0"), _number)(float(stored))
                except (ValueError, OverflowError):
                    return _FAILED
            case "b":
                return str(stored in ("1", "true"))
            case "d":
                with suppress(ValueError):
                    return as_text(datetime.fromisoformat(stored))
            case "e":
                return stored if stored.startswith("#") else _FAILED
        return unescaped(stored)


def as_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value)
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return re.sub("[\ud800-\udfff]", "\0", text)  # as invalid, and Arrow can hold it


def open_package(file: IO[bytes], name: str, contract: Contract) -> zipfile.ZipFile:
    """zipfile never reads past a member's declared size."""
    packed, package = file.seek(0, 2), zipfile.ZipFile(file)
    ratio, most = contract.limits.gzip_ratio, contract.limits.pharmacy_file_bytes
    if sum(member.file_size for member in package.infolist()) > min(most, _ALLOWANCE + ratio * packed):
        raise SourceError(
            f"{name} unpacks to over {ratio} times its size, or over {most // 2**20} MiB. Save the table as CSV."
        )
    return package


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles, and may quote a cell
            yield
    except (SourceError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException:  # a damaged workbook can raise nearly anything, and calamine's panic is no Exception
        raise SourceError(f"{name} is damaged or not an .xlsx workbook. Save it again, as .xlsx or CSV.") from None


def _number(value: float) -> str:
    if not abs(value) < EXACT_DIGITS:
        return Number(f"{value:.14E}")  # so that it can't pass for an ID
    return str(int(value)) if value == int(value) else Number(value)


def _writer(code: str, epoch: datetime) -> Callable[[float], str] | None:
    if is_date_format(code):
        is_duration = is_timedelta_format(code)
        return lambda days: as_text(from_excel(days, epoch, is_duration))
    # A format such as 0000000000 is how a spreadsheet keeps a code's leading zeros.
    mask = re.sub(r'[\\"]', "", code.removesuffix(";@"))
    return partial(_masked, mask) if re.fullmatch("00+", mask) or mask in _NDC_FORMATS else None


def _masked(mask: str, value: float) -> str:
    if not (text := _number(value)).isdigit() or len(text) > mask.count("0"):
        return text
    return mask.replace("0", "{}").format(*text.zfill(mask.count("0")))


@cache
def _place(letters: str) -> int:
    return column_index_from_string(letters) - 1


def _refuse(*_: object) -> None:
    raise ValueError
