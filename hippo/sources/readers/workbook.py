"""The cells of an .xlsx workbook, as text.

calamine is quick and reads what any program writes, but it holds a whole sheet in memory and doesn't report number
formats. openpyxl streams, and does. It reads the workbooks for which either matters.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import IO, Any

from hippo.errors import SourceError
from hippo.sources.contract import Contract

MOST_CELLS = 10_000_000
_ALLOWANCE = 2 * 2**20  # a small workbook may compress as well as it likes
_MOST_CELLS_HELD = 2_000_000
_MOST_TEXT_HELD = 200 * 2**20
_EXACT_DIGITS = 10**15  # a spreadsheet keeps no more

_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,20})""")
_CELL = re.compile(rb"[<:]c[\s>]")
_UNPLACED = re.compile(rb"<(?:\w+:)?(?:c|row)(?:\s(?![^>]*\br=)|>)")
_PADDED_OR_HUGE = re.compile(rb'formatCode="00+"|uniqueCount="\d{8}')
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")

Sheet = tuple[str, Iterator[list[str]]]


class Number(str):
    """A cell that holds a number, not text."""


def worksheets(file: IO[bytes], name: str, contract: Contract) -> Iterator[Sheet]:
    """Each sheet's title and rows, empty ones included."""
    modern = contract.reading.all_workbook_dialects
    with _reading(name):
        size = file.seek(0, 2)
        with zipfile.ZipFile(file) as package:
            _check_unpacked_size(package, size, name, contract)
            held = modern and _can_be_held(package)
        file.seek(0)
    return _held_sheets(file, name) if held else _streamed_sheets(file, name, modern)


def _held_sheets(file: IO[bytes], name: str) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    def rows(title: str) -> Iterator[list[str]]:
        with _reading(name):
            sheet = workbook.get_sheet_by_name(title)
            for row in sheet.iter_rows() if sheet.start else ():
                yield [value if type(value) is str else _text(value) for value in row]

    with _reading(name):
        workbook = CalamineWorkbook.from_filelike(file)
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            yield sheet.name, rows(sheet.name)


def _streamed_sheets(file: IO[bytes], name: str, modern: bool) -> Iterator[Sheet]:
    import openpyxl  # slow to import

    cells_left = MOST_CELLS

    def rows(sheet: Any) -> Iterator[list[str]]:
        nonlocal cells_left
        sheet.reset_dimensions()  # some programs declare too few rows, and openpyxl would believe them
        with _reading(name):
            for number, row in enumerate(sheet.iter_rows(), start=1):
                cells_left -= len(row) or 1
                if cells_left < 0:
                    raise SourceError(
                        f"{name}, sheet {sheet.title!r}, row {number}: the workbook spans over {MOST_CELLS:,} cells. "
                        "Copy the table into a new workbook, or save it as CSV."
                    )
                yield ["" if cell.value is None else _shown(cell, modern) for cell in row]

    with _reading(name):
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in workbook.worksheets:
        yield sheet.title, rows(sheet)


def _shown(cell: Any, modern: bool) -> str:
    value = cell.value
    if cell.data_type == "e":
        return ""  # a failed formula, such as #N/A, is no value
    if cell.data_type == "n" and value == int(value) and not (modern and abs(value) >= _EXACT_DIGITS):
        # The format 0000000000 is how a spreadsheet keeps a number's leading zeros.
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if modern and not isinstance(value, str):
        return _text(value)
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), str(value))
    return re.sub("[\ud800-\udfff]", "\0", text)  # as invalid, and Arrow can hold it


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not abs(value) < _EXACT_DIGITS:
            return Number(f"{value:.14E}")  # so that it can't pass for an ID
        return str(int(value)) if value == int(value) else Number(value)
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _check_unpacked_size(package: zipfile.ZipFile, packed: int, name: str, contract: Contract) -> None:
    """zipfile never reads past a member's declared size."""
    ratio, most = contract.limits.gzip_ratio, contract.limits.pharmacy_file_bytes
    if sum(member.file_size for member in package.infolist()) > min(most, _ALLOWANCE + ratio * packed):
        raise SourceError(
            f"{name} unpacks to over {ratio} times its size, or over {most // 2**20} MiB. Save the table as CSV."
        )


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


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles, and may quote a cell
            yield
    except (SourceError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException:  # a damaged workbook can raise nearly anything, and calamine's panic is no Exception
        raise SourceError(f"{name} is damaged or not an .xlsx workbook. Save it again, as .xlsx or CSV.") from None
