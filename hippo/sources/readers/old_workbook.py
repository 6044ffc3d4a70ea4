"""Workbooks as contracts 1 and 2 read them, so that files published under those replay the same. It never changes.

calamine holds a whole sheet in memory and doesn't report number formats. openpyxl reads the workbooks for which either
matters.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from hippo.errors import SourceError
from hippo.sources.contract import Contract
from hippo.sources.readers.xlsx import EXACT_DIGITS, MOST_CELLS, as_text, open_package, reading, unescaped

_MOST_CELLS_HELD = 2_000_000
_MOST_TEXT_HELD = 200 * 2**20

_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,20})""")
_CELL = re.compile(rb"[<:]c[\s>]")
_UNPLACED = re.compile(rb"<(?:\w+:)?(?:c|row)(?:\s(?![^>]*\br=)|>)")
_PADDED_OR_HUGE = re.compile(rb'formatCode="00+"|uniqueCount="\d{8}')


class OldSheet(NamedTuple):
    title: str
    rows: Callable[[], Iterator[list[str]]]


def old_sheets(file: IO[bytes], name: str, contract: Contract) -> Iterator[OldSheet]:
    """Each sheet's title and rows, empty ones included."""
    modern = contract.reading.all_workbook_dialects
    with reading(name):
        with open_package(file, name, contract) as package:
            held = modern and _can_be_held(package)
        file.seek(0)
    return _held_sheets(file, name) if held else _streamed_sheets(file, name, modern)


def _held_sheets(file: IO[bytes], name: str) -> Iterator[OldSheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    def rows(title: str) -> Iterator[list[str]]:
        with reading(name):
            sheet = workbook.get_sheet_by_name(title)
            for row in sheet.iter_rows() if sheet.start else ():
                yield [value if type(value) is str else as_text(value) for value in row]

    with reading(name):
        workbook = CalamineWorkbook.from_filelike(file)
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            yield OldSheet(sheet.name, partial(rows, sheet.name))


def _streamed_sheets(file: IO[bytes], name: str, modern: bool) -> Iterator[OldSheet]:
    import openpyxl  # slow to import

    cells_left = MOST_CELLS

    def rows(sheet: Any) -> Iterator[list[str]]:
        nonlocal cells_left
        sheet.reset_dimensions()  # some programs declare too few rows, and openpyxl would believe them
        with reading(name):
            for number, row in enumerate(sheet.iter_rows(), start=1):
                cells_left -= len(row) or 1
                if cells_left < 0:
                    raise SourceError(
                        f"{name}, sheet {sheet.title!r}, row {number}: the workbook spans over {MOST_CELLS:,} cells. "
                        "Copy the table into a new workbook, or save it as CSV."
                    )
                yield ["" if cell.value is None else _shown(cell, modern) for cell in row]

    with reading(name):
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in workbook.worksheets:
        yield OldSheet(sheet.title, partial(rows, sheet))


def _shown(cell: Any, modern: bool) -> str:
    value = cell.value
    if cell.data_type == "e":
        return ""  # a failed formula, such as #N/A, is no value
    if cell.data_type == "n" and value == int(value) and not (modern and abs(value) >= EXACT_DIGITS):
        # The format 0000000000 is how a spreadsheet keeps a number's leading zeros.
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if modern and not isinstance(value, str):
        return as_text(value)
    return unescaped(str(value))


def _can_be_held(package: zipfile.ZipFile) -> bool:
    """Whether no number is padded, and a sheet is surely small: far-off cells and shared strings can make it huge."""
    most_cells = longest_text = 0
    for member in package.infolist():
        rows = columns = cells = unplaced = 0
        with package.open(member) as xml:
            tail = b""
            while piece := xml.read(2**20):
                end = piece.rfind(b">") + 1 or len(piece)  # so that no tag is cut in two
                piece, tail = tail + piece[:end], piece[end:]
                if _PADDED_OR_HUGE.search(piece):
                    return False
                if "sharedstrings" in member.filename.lower():
                    longest_text = max(longest_text, *map(len, piece.split(b"si>")))
                elif found := len(_CELL.findall(piece)):
                    cells, unplaced = cells + found, unplaced + len(_UNPLACED.findall(piece))
                    rows = max([rows, *map(int, set(_ROW.findall(piece)))])
                    columns = max([columns, *map(_column_number, set(_COLUMN.findall(piece)))])
        if (rows + unplaced) * (columns + unplaced) > _MOST_CELLS_HELD:
            return False
        most_cells = max(most_cells, cells)
    return most_cells * longest_text <= _MOST_TEXT_HELD


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters[:9].upper())))
