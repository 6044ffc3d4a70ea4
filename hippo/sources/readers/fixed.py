"""Fixed-width text. A line that has gained or lost a character shifts every later column, so lengths must agree."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources.columns import WHITE_SPACE, counting, strings, trim
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.layout import Layout
from hippo.sources.readers.lines import END_OF_FILE, Lines
from hippo.sources.readers.text import Text


def read_fixed(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells | TrailerRow]:
    # As Latin-1, UTF-8 has one character for each byte, which is how some programs count positions.
    lines = Lines(Text(stream, layout.encoding, may_be_utf8=layout.encoding == "iso8859-1"), name, contract)
    for _ in islice(lines, layout.skip_rows):
        pass
    records = _Records(name, layout)
    # Each piece's last line waits, since the file's last may be a trailer, or cut off.
    held, held_number = strings([]), counting(0, 0)
    for texts, numbers in filled_lines(lines):
        texts, numbers = pa.concat_arrays([held, texts]), pa.concat_arrays([held_number, numbers])
        held, held_number = texts[-1:], numbers[-1:]
        if len(texts) > 1:
            yield records.cells(texts[:-1], numbers[:-1])
    if not len(held):
        if layout.has_control_file:
            return
        raise SourceError(f"{name} is empty, so it was probably cut off. Get it again.")
    last, where = held[0].as_py(), f"{name}, line {held_number[0]}"
    if layout.last_row_starts:
        if not last.startswith(layout.last_row_starts) or records.may_be_a_record(last):
            raise layout.no_trailer(name)
        yield TrailerRow(where, [], last)
        return
    if lines.last_character not in "\r\n" + END_OF_FILE:
        records.check_unended(last, where)
    yield records.cells(held, held_number)


def filled_lines(lines: Lines) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Each piece's lines that aren't blank, without their ends, and their numbers."""
    while piece := lines.rest():
        text = piece.replace("\r\n", "\n").replace("\r", "\n") if "\r" in piece else piece
        texts = pc.split_pattern(strings([text.removesuffix(END_OF_FILE).removesuffix("\n")]), "\n").values
        numbers = counting(lines.number + 1, len(texts))
        lines.skip(len(piece), len(texts))
        filled = pc.not_equal(pc.utf8_ltrim(texts, WHITE_SPACE + END_OF_FILE), "")
        yield (texts.filter(filled), numbers.filter(filled)) if filled.false_count else (texts, numbers)


class _Records:
    def __init__(self, name: str, layout: Layout) -> None:
        self.name, self.layout, self.count = name, layout, 0
        self.spans = {column: layout.spans[place] for column, place in layout.places(layout.names, name).items()}
        self.end = max(span.stop for span in self.spans.values())
        self.length = self.shortest = 0  # of the first record, and of any
        self.some_begin_like_a_trailer = False

    def cells(self, texts: pa.Array, numbers: pa.Array) -> Cells:
        lengths = pc.utf8_length(texts)
        self._check_lengths(texts, lengths, numbers)
        if start := self.layout.last_row_starts:
            self.some_begin_like_a_trailer |= bool(pc.starts_with(texts, start).true_count)
        is_ascii = lengths.equals(pc.binary_length(texts))
        columns = dict.fromkeys(self.layout.columns, pa.repeat("", len(texts)))
        for column, span in self.spans.items():
            if is_ascii:  # which spares counting characters
                columns[column] = trim(pc.binary_slice(texts.view(pa.binary()), span.start, span.stop).view(texts.type))
            else:
                columns[column] = trim(pc.utf8_slice_codeunits(texts, span.start, span.stop))
        self.count += len(texts)
        return Cells(counting(self.count - len(texts) + 1, len(texts)), numbers, columns)

    def may_be_a_record(self, line: str) -> bool:
        """Whether a supposed trailer, which has no count or total to check, could as well be a record."""
        assert self.layout.trailer
        filled = sum(bool(line[span].strip()) for span in self.spans.values())
        return not self.layout.trailer.places and self.some_begin_like_a_trailer and 2 * filled > len(self.spans)

    def check_unended(self, line: str, where: str) -> None:
        if len(line) < min(self.shortest, self.end):
            raise SourceError(f"{where}: it is short and has no line end, so the file was cut off. Get it again.")
        if not self.count and len(line) >= 2 * max(span.stop for span in self.layout.spans):
            raise SourceError(f"{where}: it seems to hold several records. Ask for a line end after each record.")

    def _check_lengths(self, texts: pa.Array, lengths: pa.Array, numbers: pa.Array) -> None:
        self.length = self.length or lengths[0].as_py()
        self.shortest = min(self.shortest or self.length, pc.min(lengths).as_py())
        if self.layout.trimmed_lines:
            return
        if (odd := pc.index(pc.not_equal(lengths, self.length), True).as_py()) >= 0:
            line = texts[odd].as_py()
            causes = ["If the partner drops the spaces at the ends of lines, set trimmed_lines: true."]
            if not (line + texts[0].as_py()).isascii():
                causes = ["If positions count bytes, not characters, set encoding: latin-1."]
            causes.append(f"If it is not a record, set skip_rows{'' if self.layout.trailer else ' or trailer'}.")
            problem = f"it has {len(line):,} characters, and the first record has {self.length:,}."
            raise SourceError(
                f"{self.name}, line {numbers[odd]}: {problem} {' '.join(causes)} Otherwise get the file again."
            )
        if self.length < self.end:
            raise SourceError(
                f"{self.name}, line {numbers[0]}: it has {self.length:,} characters, but the feed's columns end at "
                f"{self.end:,}. Check the positions, or set skip_rows or trimmed_lines."
            )
