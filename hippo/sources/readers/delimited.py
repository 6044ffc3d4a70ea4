"""Delimited text, however a person or a program saved it.

Arrow reads a piece of simple, one-line records at once. It forgives broken quotes and can't say where an error is, so
any other piece is read row by row.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hippo.errors import SourceError
from hippo.sources.columns import counting, matches, strings, trim
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.last_cell import LastCell
from hippo.sources.readers.layout import INVISIBLE, Layout, trim_cell
from hippo.sources.readers.lines import END_OF_FILE, LINE, Lines
from hippo.sources.readers.rows import MOST_ROWS_TO_HEADER, Row, Table
from hippo.sources.readers.text import Text

SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^\w\r\n"])"?(\r\n?|\n)', re.IGNORECASE)  # Excel obeys it, and hides it


def read_delimited(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells | TrailerRow]:
    lines = Lines(Text(stream, layout.encoding), name, contract)
    separators = declared_separator(lines) + (layout.delimiter or "") + SEPARATORS
    for _ in islice(lines, layout.skip_rows):
        pass
    separator = _separator(lines.rest(), separators, name, layout)
    table, last_cell = Table(name, layout, delimited=True), LastCell()
    may_be_cut = contract.reading.refuse_ambiguous_files and not layout.hand_edited and not layout.last_row_starts
    for cells in table.read(_rows(lines, separator, table, contract)):
        if may_be_cut and isinstance(cells, Cells) and (column := _last_column(table)):
            last_cell.add(cells.columns[column])
        yield cells
    if not table.header:
        raise layout.no_header(name, table.above)
    is_ended = lines.last_character in f'\r\n"{END_OF_FILE}' or table.last_line < lines.number
    if not is_ended and (column := _last_column(table)) and last_cell.is_cut():
        problem = f"it has no line end, and its {layout.columns[column][0]} is shorter in form than in any other row"
        raise table.error(lines.number, f"{problem}. The file was probably cut off. If it is whole, add the line end.")


def declared_separator(lines: Lines) -> str:
    if declared := _DECLARED_SEPARATOR.match(lines.rest()):
        next(lines)
    return declared[1] if declared else ""


def split_rows(lines: Lines, separator: str, quoting: str, contract: Contract) -> Iterator[list[str]]:
    """Raises csv.Error for a broken quote."""
    csv.field_size_limit(max(csv.field_size_limit(), contract.limits.record_characters))
    if quoting != "none":
        lines.rewrite(_Quotes(separator, quoting))
    return _reader(lines, separator, quoting, strict=True)


def top_rows(text: str, separator: str, quoting: str = "double") -> Iterator[list[str]]:
    lines = (line[0] for line in LINE.finditer(_doubled(text) if quoting == "backslash" else text))
    with suppress(csv.Error):
        for row in islice(_reader(lines, separator, quoting, strict=False), MOST_ROWS_TO_HEADER):
            yield list(map(trim_cell, row))


def _reader(lines: Iterator[str], separator: str, quoting: str, strict: bool) -> Iterator[list[str]]:
    quotes: Any = csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quotes, strict=strict)


def _separator(top: str, separators: str, name: str, layout: Layout) -> str:
    """The first with which the text has a header or, where it needs none, as many fields as there are names."""
    if not top.strip() and not (layout.names and layout.has_control_file):
        lacks = "record" if layout.names else "header row"
        raise SourceError(f"{name} is empty: it has no {lacks}. It was probably cut off, so get it again.")

    def rows(separator: str) -> Iterator[list[str]]:
        return top_rows(top, separator, layout.quoting)

    if layout.names:
        return min(separators, key=lambda it: min((abs(len(row) - len(layout.names)) for row in rows(it)), default=0))
    for separator in separators:
        if not all(map(layout.missing, rows(separator))):
            return separator
    raise layout.no_header(name, (row for separator in separators for row in rows(separator)))


def _last_column(table: Table) -> str | None:
    """The wanted column with which a line ends, if it does end with one."""
    return next((column for column, place in table.places.items() if place + 1 == table.width), None)


class _Quotes:
    """Rewrites each piece for the strict reader, which notices an unclosed quote but refuses spaces after one."""

    def __init__(self, separator: str, quoting: str) -> None:
        self._padding = re.compile(rf'("(?:[^"]++|"")*+")(?: ++(?=[{re.escape(separator)}\r\n]|\Z))?')
        self._quoting, self._in_quotes = quoting, False

    def __call__(self, piece: str) -> str:
        if self._quoting == "backslash":
            piece = _doubled(piece)
        if '"' not in piece:
            return piece
        opened = '"' * self._in_quotes
        self._in_quotes ^= piece.count('"') % 2 == 1
        return self._padding.sub(r"\1", opened + piece)[len(opened) :] if '" ' in piece else piece


def _doubled(text: str) -> str:
    """A backslash escapes only a quote or itself. The csv module would also drop that of \\N."""
    return "\\".join(part.replace('\\"', '""') for part in text.split("\\\\"))


def _rows(lines: Lines, separator: str, table: Table, contract: Contract) -> Iterator[Row | pa.Table]:
    reader = split_rows(lines, separator, table.layout.quoting, contract)
    tried = 0
    while True:
        if table.width and lines.at_new_piece(tried):
            tried = lines.pieces
            if simple := _simple_records(lines, separator, table):
                yield simple
                continue
        line = lines.number + 1
        if not table.layout.hand_edited:  # a list is limited as a whole
            lines.start_record()
        try:
            row = next(reader)
            if lines.number > line and any(_swallowed_a_row(cell, separator, table) for cell in row):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            problem = f"a quote isn't closed where its cell ends. {_quote_remedy(lines, table.layout)}"
            raise table.unreadable(line, f"{problem} If the file is cut off, get it again.") from None
        yield line, row


def _quote_remedy(lines: Lines, layout: Layout) -> str:
    if not layout.is_feed:
        return "Close it, and write a quote inside a cell twice."
    if layout.quoting == "double" and lines.piece_holds('\\"'):
        return 'If the partner writes \\" for a quote inside a cell, set quoting: backslash.'
    return "If the partner never puts cells in quotes, set quoting: none."


def _swallowed_a_row(cell: str, separator: str, table: Table) -> bool:
    """Two stray quotes make one cell of all the rows between them."""
    if "\n" not in cell and "\r" not in cell:
        return False
    if table.layout.hand_edited:
        mark = re.escape(separator)
        return bool(re.search(rf"\d{{10}} *{mark}|{mark} *\d{{10}}", cell))
    return bool(table.header) and cell.count(separator) >= len(table.header) - 1 and bool(re.search(r"\d{4}", cell))


def _simple_records(lines: Lines, separator: str, table: Table) -> pa.Table | None:
    """The rest of the piece, if every line is a record. The last may be a trailer, so it is left."""
    text = lines.rest()
    last = len(text.rstrip(f' \t\r\n"{END_OF_FILE}{separator}'))
    text = text[: max(text.rfind("\n", 0, last), text.rfind("\r", 0, last)) + 1]
    width, mark = table.width or 0, f"\\x{{{ord(separator):x}}}"
    if not text or not separator.isascii() or separator == " " or max(table.places.values()) >= width:
        return None
    well_quoted = rf'(?:(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark}]*)[\r\n{mark}])*'
    has_quotes = table.layout.quoting != "none" and '"' in text
    if has_quotes and not matches(strings([text]), well_quoted).true_count:
        return None
    # A cell beyond the header must be empty, and in a list a later header may have its columns anywhere.
    beyond = range(len(table.header), width)
    places = range(width) if table.layout.hand_edited else {*table.places.values(), *beyond}
    try:
        cells = _parse(text, separator, has_quotes, width, list(places))
    except pa.ArrowInvalid:
        return None
    placed = [cells[place] for place in table.places.values()]
    if (
        any(pc.max(pc.binary_length(cells[place])).as_py() for place in beyond)
        or _has_blank_row(placed)
        or _may_repeat_the_header(list(cells.values()) if table.layout.hand_edited else placed[:1], table)
    ):
        return None
    records = pa.table([counting(lines.number + 1, len(placed[0])), *placed], ["line", *table.places])
    lines.skip(len(text), len(records))
    return records


def _parse(text: str, separator: str, has_quotes: bool, width: int, places: list[int]) -> dict[int, pa.Array]:
    data, names = text.encode(), list(map(str, places))
    columns = pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=has_quotes and '"', ignore_empty_lines=False),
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
