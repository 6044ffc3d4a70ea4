"""Split a JSON array, one object or JSON Lines into records, in bounded memory and with exact numbers."""

import json
import re
from collections.abc import Iterator
from typing import IO, NoReturn

from hippo.errors import SourceError
from hippo.sources.contract import Contract
from hippo.sources.formats import unpacked_name
from hippo.sources.readers.text import Text, Undecodable

_SPACE = re.compile(r"[ \t\r\n]*+")
_SPACE_OR_MARK = re.compile("[ \t\r\n\ufeff]*+")
_READ_BYTES = 2**18


class JsonObject(tuple[tuple[str, object], ...]):
    """An object's (name, value) pairs in file order. A dict would hide a repeated name."""


class JsonNumber(str):
    """A JSON number, as it was written. It never becomes a float."""


class _NotJson(Exception):
    pass


def _refuse(word: str) -> NoReturn:
    raise _NotJson(word)


DECODER = json.JSONDecoder(
    object_pairs_hook=JsonObject, parse_float=JsonNumber, parse_int=JsonNumber, parse_constant=_refuse
)


class JsonStream:
    """While `at_record`, either take the `record`, or look `ahead` and `skip` what you could read there."""

    def __init__(self, stream: IO[bytes], name: str, contract: Contract, encoding: str | None = None) -> None:
        self.name, self._limits = name, contract.limits
        self.position = 0  # of the last record read, from 1
        self.line = 1
        self._source = Text(stream, encoding)
        self._text, self._offset = "", 0
        self._dropped = self._line_start = 0  # in characters from the start of the file
        self._space, self._separated = _SPACE, True
        self.is_array = self._peek() == "["
        if self.is_array:
            self._offset += 1
        elif contract.reading.joined_files:
            self._space = _SPACE_OR_MARK
        # JSON Lines without records are blank. JSON never is.
        if not self.is_array and not self._peek() and unpacked_name(name).lower().endswith(".json"):
            raise SourceError(f"{name} is empty, so it was probably cut off. Get it again, or write [] for no records.")

    def __iter__(self) -> Iterator[object]:
        while self.at_record():
            yield self.record()

    @property
    def characters_read(self) -> int:
        return self._dropped + self._offset

    def at_record(self) -> bool:
        """Move to the start of the next record, if there is one."""
        mark = self._peek()
        if not self.is_array or (self._separated and self.position):
            return self.is_array or bool(mark)
        if not mark:
            self._fail("the file ends before the array does")
        if mark == "]":
            self._offset += 1
            if self._peek():
                self._fail("there is more after the end of the array")
            self.is_array = False  # so that the answer stays no
            return False
        if not self._separated:
            if mark != ",":
                self._fail("expecting ',' or ']'")
            self._offset += 1
            self._separated = True
            self._peek()
        return True

    def ahead(self, characters: int) -> str:
        self._fill(characters)
        return self._text[self._offset : self._offset + characters]

    def skip(self, characters: int, records: int, lines: int | None = None) -> None:
        self._move(self._offset + characters, lines)
        self.position += records
        self._separated = False

    def record(self) -> object:
        self._fill(self._limits.record_characters)
        start, deepest = self._offset, self._limits.nesting
        too_deep = f"a record is nested more than {deepest} levels deep"
        try:
            record, end = DECODER.raw_decode(self._text, start)
        except RecursionError:
            self._fail(too_deep)
        except _NotJson as word:
            self._fail(f"the record holds {word}, which JSON doesn't have")
        except json.JSONDecodeError as error:
            unterminated = error.msg.startswith("Unterminated")
            self._check_size((len(self._text) if unterminated else error.pos) - start)
            self._move(error.pos)
            cut_off = unterminated or error.pos >= len(self._text)
            self._fail("the file ends inside a record" if cut_off else error.msg.removesuffix(" at").lower())
        self._check_size(end - start)
        brackets = self._text.count("{", start, end) + self._text.count("[", start, end)
        if brackets > deepest and _nested_deeper(record, deepest):
            self._fail(too_deep)
        self.skip(end - start, 1)
        return record

    def _check_size(self, characters: int) -> None:
        if characters > (limit := self._limits.record_characters):
            self._fail(f"one record is over {limit:,} characters, as a list wrapped in an object would be")

    def _peek(self) -> str:
        """Move to the next character that isn't white space, and return it; empty at the end of the file."""
        while True:
            self._move(self._space.match(self._text, self._offset).end())  # type: ignore[union-attr]
            if self._offset < len(self._text) or self._source.at_end:
                return self._text[self._offset : self._offset + 1]
            self._fill(0)

    def _move(self, offset: int, lines: int | None = None) -> None:
        if lines := self._text.count("\n", self._offset, offset) if lines is None else lines:
            self.line += lines
            self._line_start = self._dropped + self._text.rfind("\n", 0, offset) + 1
        self._offset = offset

    def _fill(self, characters: int) -> None:
        while len(self._text) - self._offset <= characters and not self._source.at_end:
            self._text, self._dropped, self._offset = self._text[self._offset :], self.characters_read, 0
            try:
                self._text += self._source.read(_READ_BYTES)
            except Undecodable as error:
                raise error.after(self.line - 1 + self._text.count("\n"), self.name) from None

    def _fail(self, problem: str) -> NoReturn:
        column = self.characters_read - self._line_start + 1
        raise SourceError(
            f"{self.name}, line {self.line}, column {column} (record {self.position + 1}): "
            f"malformed JSON: {problem}. Get a complete file: a JSON array, one object or JSON Lines."
        )


def children(value: object) -> list[object]:
    if isinstance(value, JsonObject):
        return [child for _, child in value]
    return value if isinstance(value, list) else []


def as_written(value: object) -> str:
    """The form in which an invalid value is kept. Journals hold digests of it, so it never changes."""
    return value if isinstance(value, JsonNumber) else json.dumps(value)


def _nested_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, JsonObject | list):
        return False
    return levels == 0 or any(_nested_deeper(child, levels - 1) for child in children(value))
