"""Split a JSON array, one object or JSON Lines into records, in bounded memory and with exact numbers."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, NoReturn

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.values import JsonNumber

SPACE = r"[ \t\r\n]*+"
_SPACE = re.compile(SPACE)
_RECORD_LIMIT = CONTRACT.limits.record_characters
_READ_BYTES = 2**18  # small enough to stay in the processor's cache
_WINDOW = 2**16
_TOO_DEEP = f"a record is nested more than {CONTRACT.limits.nesting} levels deep"


class JsonObject(tuple[tuple[str, object], ...]):
    """An object's (name, value) pairs in file order. A dict would hide a repeated name."""


class JsonStream:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        self.position = 0  # of the last record read, from 1
        self._stream = stream
        self._decoder = json.JSONDecoder(
            object_pairs_hook=JsonObject,
            parse_float=JsonNumber,
            parse_int=JsonNumber,
            parse_constant=lambda word: self._fail(f"the record holds {word}, which JSON doesn't have"),
        )
        self._text, self._offset, self._at_end = "", 0, False
        self._lines_dropped = self._columns_dropped = 0
        head = stream.read(4)
        self._text_decoder = codecs.getincrementaldecoder(json.detect_encoding(head))()
        self._append(head)
        self._is_array = self._peek() == "["
        # JSON Lines without records are blank. JSON never is.
        if not self._peek() and name.lower().removesuffix(".gz").endswith(".json"):
            raise SourceError(f"{name} is empty, so it was probably cut off. Get it again, or write [] for no records.")

    def __iter__(self) -> Iterator[object]:
        if not self._is_array:
            while self._peek():
                yield self._record()
            return
        self._offset += 1
        while (mark := self._peek()) != "]":
            if not mark:
                self._fail("the file ends before the array does")
            if self.position:
                if mark != ",":
                    self._fail("expecting ',' or ']'")
                self._offset += 1
            yield self._record()
        self._offset += 1
        if self._peek():
            self._fail("there is more after the end of the array")

    def pattern_for(self, record: str) -> re.Pattern[str]:
        """For `take_matching`: a separator and a record. The last group takes the rest, so no search skips ahead."""
        separator = f"{SPACE},{SPACE}" if self._is_array else SPACE
        return re.compile(f"{separator}{record}|((?s:.+))")

    def take_matching(self, pattern: re.Pattern[str], groups: tuple[str, ...]) -> list[list[str]]:
        """Between two steps of the iteration: consume the next records that match, up to a window's worth.

        Returns a column of values for each group, or nothing if the next record doesn't match.
        """
        self._look_ahead(_WINDOW)
        window = self._text[self._offset : self._offset + _WINDOW]
        parts, stride = pattern.split(window), pattern.groups + 1  # for each match an empty gap, then its groups
        rest = parts[-2] if window else None
        records = len(parts) // stride - bool(rest)
        self._offset += len(window) - len(rest or "")
        self.position += records
        return [parts[pattern.groupindex[group] : records * stride : stride] for group in groups] if records else []

    def _record(self) -> object:
        self._peek()
        self._look_ahead(_RECORD_LIMIT)
        start = self._offset
        try:
            record, end = self._decoder.raw_decode(self._text, start)
        except RecursionError:
            self._fail(_TOO_DEEP)
        except json.JSONDecodeError as error:
            unterminated = error.msg.startswith("Unterminated")
            self._check_size((len(self._text) if unterminated else error.pos) - start)
            self._offset = error.pos
            cut_off = unterminated or error.pos >= len(self._text)
            self._fail("the file ends inside a record" if cut_off else error.msg.removesuffix(" at").lower())
        self._check_size(end - start)
        brackets = self._text.count("{", start, end) + self._text.count("[", start, end)
        if brackets > CONTRACT.limits.nesting and _nested_deeper(record, CONTRACT.limits.nesting):
            self._fail(_TOO_DEEP)
        self._offset = end
        self.position += 1
        return record

    def _check_size(self, characters: int) -> None:
        if characters > _RECORD_LIMIT:
            self._fail(f"one record is over {_RECORD_LIMIT:,} characters, as a list wrapped in an object would be")

    def _peek(self) -> str:
        """Move to the next character that isn't white space, and return it; empty at the end of the file."""
        while True:
            self._offset = _SPACE.match(self._text, self._offset).end()  # type: ignore[union-attr]
            if self._offset < len(self._text) or self._at_end:
                return self._text[self._offset : self._offset + 1]
            self._refill()

    def _look_ahead(self, characters: int) -> None:
        while len(self._text) - self._offset <= characters and not self._at_end:
            self._refill()

    def _refill(self) -> None:
        self._lines_dropped, self._columns_dropped = self._place()
        self._text, self._offset = self._text[self._offset :], 0
        self._append(self._stream.read(_READ_BYTES))

    def _append(self, data: bytes) -> None:
        self._at_end = not data
        try:
            self._text += self._text_decoder.decode(data, final=self._at_end)
        except UnicodeDecodeError as error:
            line = 1 + self._lines_dropped + self._text.count("\n") + error.object.count(b"\n", 0, error.start)
            problem = "the text is in an unknown encoding. Save the file as UTF-8"
            if self._at_end:
                problem = "the file ends inside a character. Get a complete file"
            raise SourceError(f"{self.name}, line {line}: {problem}.") from None

    def _place(self) -> tuple[int, int]:
        """How many lines, and characters of its line, come before the offset."""
        line_start = self._text.rfind("\n", 0, self._offset) + 1
        lines = self._lines_dropped + self._text.count("\n", 0, line_start)
        return lines, self._offset - line_start + (0 if line_start else self._columns_dropped)

    def _fail(self, problem: str) -> NoReturn:
        lines, columns = self._place()
        raise SourceError(
            f"{self.name}, line {lines + 1}, column {columns + 1} (record {self.position + 1}): "
            f"malformed JSON: {problem}. Get a complete file: a JSON array, one object or JSON Lines."
        )


def children(value: object) -> list[object]:
    if isinstance(value, JsonObject):
        return [child for _, child in value]
    return value if isinstance(value, list) else []


def _nested_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, JsonObject | list):
        return False
    return levels == 0 or any(_nested_deeper(child, levels - 1) for child in children(value))
