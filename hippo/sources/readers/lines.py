"""A text's lines, held a piece at a time."""

import re
from collections.abc import Callable

from hippo.errors import SourceError
from hippo.sources.contract import Contract
from hippo.sources.readers.text import Text, Undecodable

LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
END_OF_FILE = "\x1a"  # as DOS tools still write it
_READ_BYTES = 2**20
_MARK_OF_JOINED_FILE = re.compile("(?<![^\r\n])\ufeff")


class Lines:
    """Each piece ends at the end of a line."""

    def __init__(self, text: Text, name: str, contract: Contract) -> None:
        self.number = 0  # of the last line read
        self.pieces = 0
        self.last_character = ""  # of the text so far
        self._source, self._name, self._contract = text, name, contract
        self._piece, self._offset, self._carried = "", 0, ""
        self._rewritten: Callable[[str], str] = str
        self._record: tuple[int, int] | None = None  # its first line, and its length so far

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        self._load()
        if not (line := LINE.match(self._piece, self._offset)[0]):  # type: ignore[index]
            raise StopIteration
        self._check_length(line)
        self.skip(len(line), 1)
        if self._record:
            first, length = self._record = self._record[0], self._record[1] + len(line)
            if length > (limit := self._contract.limits.record_characters):
                problem = f"the record is over {limit:,} characters. Check its quotes."
                raise SourceError(f"{self._name}, line {first}: {problem}")
        return line

    def rest(self) -> str:
        """The unread text of this piece."""
        self._load()
        return self._piece[self._offset :]

    def piece_holds(self, text: str) -> bool:
        return text in self._piece

    def start_record(self) -> None:
        """Apply the length limit to the next record as a whole, even if its cells hold line ends."""
        self._record = self.number + 1, 0

    def at_new_piece(self, last: int) -> bool:
        self._load()
        return self.pieces != last

    def skip(self, characters: int, lines: int) -> None:
        self._offset += characters
        self.number += lines

    def rewrite(self, how: Callable[[str], str]) -> None:
        """The rest of this piece, and each later one."""
        self._piece, self._offset, self._rewritten = how(self.rest()), 0, how

    def _load(self) -> None:
        while self._offset == len(self._piece) and not self._source.at_end:
            self._check_length(self._carried)
            text, wanted = self._carried, len(self._carried) + _READ_BYTES // 2
            try:
                while len(text) <= wanted and not self._source.at_end:
                    text += self._source.read(_READ_BYTES)
            except Undecodable as error:
                raise error.after(self.number + text.count("\n"), self._name) from None
            end = len(text) if self._source.at_end else max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            piece, self._carried = text[:end], text[end:]
            self.last_character = text[-1:] or self.last_character
            if self._contract.reading.joined_files and "\ufeff" in piece:
                piece = _MARK_OF_JOINED_FILE.sub("", piece)
            self._piece, self._offset, self.pieces = self._rewritten(piece), 0, self.pieces + 1

    def _check_length(self, line: str) -> None:
        if len(line) > (limit := self._contract.limits.record_characters):
            problem = f"is over {limit:,} characters. Check that this is the right file."
            raise SourceError(f"{self._name}, line {self.number + 1} {problem}")
