"""A workbook's one table. It is refused where the stored cells lack values that a person sees in the sheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

from openpyxl.utils.cell import get_column_letter

from hippo.errors import SourceError
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.layout import Layout, NoHeader
from hippo.sources.readers.old_workbook import OldSheet, old_sheets
from hippo.sources.readers.rows import MOST_ROWS, Row, Table, has_numbers
from hippo.sources.readers.xlsx import Number, Sheet, Workbook
from hippo.sources.unpacking import seekable

_LIKE_AN_NDC = re.compile(r" *(\d{7,12}|\d{4,6}-\d{3,4}-\d\d?) *")


def read_workbook(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells | TrailerRow]:
    with seekable(stream, name, contract.limits.pharmacy_file_bytes) as file:
        is_current = contract.reading.one_workbook_reader
        sheets = Workbook(file, name, contract).sheets if is_current else list(old_sheets(file, name, contract))
        yield from _read_sheets(sheets, name, layout)


def _read_sheets(sheets: Sequence[Sheet | OldSheet], name: str, layout: Layout) -> Iterator[Cells | TrailerRow]:
    tables: dict[str, Table] = {}
    headerless: dict[str, NoHeader] = {}  # sheets that may hold records
    for before, sheet in zip([None, *sheets], sheets, strict=False):
        if layout.sheet and sheet.title.lower() != layout.sheet.lower():
            if before and before.title in tables and isinstance(sheet, Sheet):
                _refuse_continuation(sheet, before.title, name)
            continue
        tables[sheet.title] = table = Table(f"{name}, sheet {sheet.title!r}", layout, delimited=False)
        try:
            yield from _read_sheet(sheet, table)
        except NoHeader as error:
            if layout.hand_edited:
                raise
            headerless[sheet.title] = error
        # They may be parts of one table, or last month's beside this month's.
        if len(filled := [title for title, table in tables.items() if table.records]) > 1:
            raise SourceError(
                f"{name} has records on several sheets ({_listed(filled)}), hidden ones included. "
                f"{'If only one counts, name it as sheet in the feed file. ' if layout.is_feed else ''}"
                "Get the current records on one sheet, or each part in its own file."
            )
    if layout.sheet and not tables:
        raise SourceError(f"{name} has no sheet {layout.sheet!r}, only {_listed(it.title for it in sheets)}. Name one.")
    if not (with_header := [title for title, table in tables.items() if table.header]):
        raise next(iter(headerless.values()), layout.no_header(name, (r for it in tables.values() for r in it.above)))
    if headerless:
        remedy = f"set sheet: {with_header[0]} in the feed file" if layout.is_feed else "delete it"
        raise SourceError(
            f"{name} has a table on sheet {with_header[0]!r}, and rows without its header on {_listed(headerless)}. "
            f"If that holds totals or notes, {remedy}. If the records go on there, get them on one sheet, or as CSV."
        )


def _read_sheet(sheet: Sheet | OldSheet, table: Table) -> Iterator[Cells | TrailerRow]:
    layout = table.layout
    rows: Iterator[Row] = islice(enumerate(sheet.rows(), start=1), layout.skip_rows, None)
    if layout.decimal_commas:
        rows = _with_commas(rows, table)
    if not isinstance(sheet, Sheet):
        yield from table.read(rows)
        return
    table.may_be_indented = True
    try:
        yield from table.read(_calculated(rows, sheet, table))
        if not table.header and table.passed_numbers:
            raise layout.no_header(table.name, table.above)
    except NoHeader:
        _refuse_merged_header(rows, sheet, table)
        raise
    _refuse_merged_records(sheet, table)


def _calculated(rows: Iterator[Row], sheet: Sheet, table: Table) -> Iterator[Row]:
    """Programs that can't calculate a formula store no result, or store 0 and ask the spreadsheet to work it out."""
    zeros, others = dict[str, int](), set[str]()  # columns, with the first row of a zero
    for number, cells in rows:
        for column, place in table.places.items() if sheet.formulas and not _is_total(cells, sheet, table) else ():
            if (result := sheet.formulas.get(place, "absent")) is None:
                raise _never_calculated(table, number, column)
            if result == "0" and sheet.book.awaits_calculation:
                zeros.setdefault(column, number)
            elif place in sheet.formulas:
                others.add(column)
        yield number, cells
    if column := next((column for column in zeros if column not in others), ""):
        raise _never_calculated(table, zeros[column], column)


def _is_total(cells: list[str], sheet: Sheet, table: Table) -> bool:
    """Such a row is rejected or is the trailer, whatever its formulas give."""
    places = range(len(table.header))
    filled = ["0" if place in sheet.formulas else "".join(cells[place : place + 1]) for place in places]
    return table.has_few_cells(filled) and not has_numbers(filled)


def _never_calculated(table: Table, row: int, column: str) -> SourceError:
    problem = f"the formulas in column {table.layout.columns[column][0]} were never calculated, so they have no values."
    return table.error(row, f"{problem} Ask for a file with values, or open this one in Excel and save it.")


def _refuse_merged_records(sheet: Sheet, table: Table) -> None:
    """Only the first row of a merged cell has its value."""
    for merged in sheet.merged:
        columns = [column for column, place in table.places.items() if merged.left <= place + 1 <= merged.right]
        if columns and table.first_line <= merged.top < min(merged.bottom, table.last_line):
            cells = f"{get_column_letter(merged.left)}{merged.top}:{get_column_letter(merged.right)}{merged.bottom}"
            raise SourceError(
                f"{table.name}: the merged cells {cells} leave rows without a value in column "
                f"{table.layout.columns[columns[0]][0]}. Get a file that has the value in each row."
            )


def _refuse_merged_header(rows: Iterator[Row], sheet: Sheet, table: Table) -> None:
    """Where the column names are all there, but in two rows."""
    if table.layout.missing(cell for row in table.above for cell in row):
        return
    for _ in islice(rows, MOST_ROWS):  # merged cells are listed after the rows
        pass
    if sheet.merged:
        remedy = "In the feed file, list the names as columns, and set skip_rows" if table.layout.is_feed else ""
        raise SourceError(f"{table.name}: merged cells spread its header over several rows. {remedy or 'Make it one'}.")


def _refuse_continuation(sheet: Sheet, before: str, name: str) -> None:
    """Below any title, another table starts with its own header, which names no drug."""
    first = next((row for row in islice(sheet.rows(), MOST_ROWS) if sum(map(bool, row)) > 1), [])
    if has_numbers(first) and any(map(_LIKE_AN_NDC.fullmatch, first)):
        raise SourceError(
            f"{name}: sheet {sheet.title!r} has no header, and seems to continue the records of {before!r}. "
            "Get them on one sheet, or as CSV."
        )


def _with_commas(rows: Iterator[Row], table: Table) -> Iterator[Row]:
    layout = table.layout
    for number, cells in rows:
        places: Iterable[int] = (place for column, place in table.places.items() if column in layout.decimal_commas)
        if layout.trailer and layout.trailer.amount_field and table.begins_like_a_trailer(cells):
            places = [*places, table.indent(cells) + layout.trailer.amount_field - 1] if layout.total_has_comma else []
        for place in places:
            if place < len(cells) and isinstance(cells[place], Number):
                cells[place] = cells[place].replace(".", ",")
        yield number, cells


def _listed(titles: Iterable[str]) -> str:
    return ", ".join(map(repr, titles))
