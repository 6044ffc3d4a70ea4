"""Bytes to text, a piece at a time."""

import codecs
import json
import re
from typing import IO

from hippo.errors import SourceError

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# UTF-8's accented letters. As Western text they would be an Ã and a symbol.
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\x91\xa0-\xbf]")


class WrongEncoding(SourceError):
    pass


class Undecodable(Exception):
    """Only the caller knows how many lines came before the piece."""

    def __init__(self, before: bytes, problem: str) -> None:
        self.lines, self.problem = len((before + b".").splitlines()) - 1, problem

    def after(self, lines: int, name: str) -> SourceError:
        return WrongEncoding(f"{name}, line {lines + self.lines + 1}: {self.problem}.")


class Text:
    """Without a declared encoding, or with a byte order mark, the text is UTF-8, UTF-16 or UTF-32."""

    def __init__(self, stream: IO[bytes], encoding: str | None = None, may_be_utf8: bool = False) -> None:
        self.at_end = False
        self._stream, self._head = stream, stream.read(4)
        self._declared = None if self._head.startswith(_MARKS) else encoding
        codec = codecs.getincrementaldecoder(self._declared or json.detect_encoding(self._head))
        self._decoder = codec()
        self._is_western = bool(self._declared) and not may_be_utf8 and codec("ignore").decode(b"\xc3") == "Ã"

    def read(self, size: int) -> str:
        data, self._head = self._head + self._stream.read(size), b""
        self.at_end = not data
        if self._is_western and (letter := _UTF8_LETTER.search(data)):
            problem = f"the text is UTF-8, not {self._declared}. Correct the feed's encoding"
            raise Undecodable(data[: letter.start()], problem)
        try:
            return self._decoder.decode(data, final=self.at_end)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise Undecodable(before, self._problem()) from None

    def _problem(self) -> str:
        if self.at_end:
            return "the file ends inside a character. Get a complete file"
        if self._declared:
            return f"the text is not {self._declared}. Correct the feed's encoding"
        return "the text is in an unknown encoding. Name the encoding in its feed file, or get it as UTF-8"
