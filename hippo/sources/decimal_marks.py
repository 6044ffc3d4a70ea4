"""Refuse a file whose numbers disagree about the decimal mark, where that leaves one such as 1,234 in doubt."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources.columns import matches, may_hold
from hippo.sources.readers.cells import Cells

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_AROUND = r"[^\d.,]{0,4}"  # a sign, a currency, or JSON's quotes


def in_doubt(mark: str) -> str:
    """The form of a number in which this mark may be a decimal one, or may group thousands."""
    return rf"{_AROUND}[1-9]\d{{0,2}}[{mark}]\d{{3}}{_AROUND}"


def _decimal(mark: str) -> str:
    return rf"{_AROUND}(?:\d[\d{_OTHER[mark]} \x{{a0}}\x{{202f}}]*)?[{mark}]\d+{_AROUND}"


class DecimalMarks:
    def __init__(self, name: str, marks: Mapping[str, str]) -> None:
        """`marks` has each column's declared one."""
        self.name, self.marks = name, marks
        # For each (declared mark, written mark): the first record in which the written one is, or may be, decimal.
        self.certain: dict[tuple[str, str], str] = {}
        self.doubtful: dict[tuple[str, str], str] = {}

    def add(self, cells: Cells) -> None:
        for column, declared in self.marks.items():
            text = cells.columns[column]
            if cells.is_json:  # a JSON number always has a point, so only strings can be ambiguous
                if not may_hold(text, b'"'):
                    continue
                text = pc.if_else(pc.starts_with(text, '"'), text, "")
            for mark in _OTHER:
                is_settled = mark == declared and (declared, mark) in self.certain
                if is_settled or not may_hold(text, mark.encode()):
                    continue
                doubtful = matches(text, in_doubt(mark))
                self._note(self.doubtful, (declared, mark), doubtful, cells)
                self._note(self.certain, (declared, mark), pc.and_not(matches(text, _decimal(mark)), doubtful), cells)

    def check(self) -> None:
        for declared, other in _OTHER.items():
            for mark in (other,) if (declared, declared) in self.certain else (other, declared):
                if (foreign := self.certain.get((declared, other))) and (doubt := self.doubtful.get((declared, mark))):
                    raise SourceError(
                        f"{self.name} is ambiguous: {foreign} has a number with a decimal {_NAMES[other]}, so one "
                        f"written like 1{mark}234 in {doubt} could mean 1234 or 1.234. If the partner "
                        f'writes decimal {_NAMES[other]}s, set decimal: "{other}" in a feed file. '
                        "Otherwise ask for a corrected file."
                    )

    @staticmethod
    def _note(found: dict[tuple[str, str], str], key: tuple[str, str], mask: pa.Array, cells: Cells) -> None:
        if key not in found and mask.true_count:
            line = cells.lines[index := pc.index(mask, True).as_py()].as_py()
            found[key] = f"line {line}" if line else f"record {cells.positions[index]}"
