"""The cells of an .xlsx workbook, as text. Sheets are streamed, so a far-off cell costs no memory."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT

MOST_CELLS = 10_000_000
_ALLOWANCE = 2 * 2**20  # a small workbook may compress as well as it likes


def worksheets(content: bytes, name: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's title and rows, empty ones included."""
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
                        "Copy the pharmacy list into a new workbook."
                    )
                yield ["" if cell.value is None else _text(cell) for cell in row]

    with _reading(name):
        _check_unpacked_size(content, name)
        workbook = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)
    for sheet in workbook.worksheets:
        yield sheet.title, rows(sheet)


def _text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "e":
        return ""  # a failed formula, such as #N/A, is no name
    if cell.data_type == "n" and value == int(value):
        # The format 0000000000 is how a spreadsheet keeps a number's leading zeros.
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return unescape(str(value))


def _check_unpacked_size(content: bytes, name: str) -> None:
    """zipfile never reads past a member's declared size."""
    with zipfile.ZipFile(BytesIO(content)) as package:
        size = sum(member.file_size for member in package.infolist())
    limits = CONTRACT.limits
    if size > min(limits.pharmacy_file_bytes, _ALLOWANCE + limits.gzip_ratio * len(content)):
        raise SourceError(
            f"{name} unpacks to over {limits.gzip_ratio} times its size, or over "
            f"{limits.pharmacy_file_bytes // 2**20} MiB. Save the pharmacy list as CSV."
        )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles, and may quote a cell
            yield
    except (SourceError, MemoryError):
        raise
    except Exception:  # a damaged workbook can raise nearly anything in openpyxl
        raise SourceError(f"{name} is damaged or not an .xlsx workbook. Save it again, as .xlsx or CSV.") from None
