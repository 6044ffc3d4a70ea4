"""Tell whether text that ends without a line end was cut inside its last cell, as 125.00 may be to 12."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import translated

_LETTERS = bytes(range(ord("A"), ord("Z") + 1))
_TO_SHAPE = bytes.maketrans(b"123456789" + _LETTERS + _LETTERS.lower() + b"{}", b"0" * 9 + b"a" * 54)
_MOST_SHAPES = 10_000  # a column with more is free text


class LastCell:
    """Compares the pattern of digits and letters in the file's last cell with those of the cells above it."""

    def __init__(self) -> None:
        self._shapes = set[str]()
        self._last: pa.Array | None = None
        self._is_padded = False

    def add(self, cells: pa.Array) -> None:
        for earlier in (self._last, cells[:-1]):
            if earlier is not None and len(earlier) and len(self._shapes) < _MOST_SHAPES:
                self._shapes.update(translated(earlier, _TO_SHAPE).unique().to_pylist())
                self._is_padded = self._is_padded or bool(pc.match_substring_regex(earlier[:100], r"^-?0\d").true_count)
        self._last = cells[-1:]

    def is_cut(self) -> bool:
        """Whether no other row has its form, and some row has a form that begins so."""
        if self._last is None or not 0 < len(self._shapes) < _MOST_SHAPES:
            return False
        last = translated(self._last, _TO_SHAPE)[0].as_py()
        if self._is_padded and all(len(last) < len(shape.removeprefix("-")) for shape in self._shapes):
            return True
        form, forms = _form(last), set(map(_form, self._shapes))
        return form not in forms and any(other.startswith(form) for other in forms)


def _form(shape: str) -> str:
    """A number's sign and size, and a word's length, differ from row to row."""
    return re.sub(r"a[a ]*", "a", re.sub(r"^[-+$( ]*(0[0,]*(?=\.)|0+)?", lambda found: "0" * bool(found[1]), shape))
