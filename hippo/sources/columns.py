"""Small operations on Arrow columns."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

# What `str.strip` removes.
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_ASCII_SPACE = WHITE_SPACE.encode("ascii", "ignore")


def strings(values: object) -> pa.Array:
    return pa.array(values, pa.string())


def counting(start: int, count: int) -> pa.Array:
    return pa.arange(start, start + count).cast(pa.int32())


def matches(text: pa.Array, form: str) -> pa.Array:
    """Whether each whole value matches the regular expression. False for a null."""
    return pc.match_substring_regex(text, f"^(?:{form})$").fill_null(False)


def groups(text: pa.Array, form: str) -> dict[str, pa.Array]:
    """The named groups of each whole value, or nulls where it doesn't match."""
    found = pc.extract_regex(text, f"^{form}$")
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def translated(text: pa.Array, table: bytes) -> pa.Array:
    """As `bytes.translate` gives each value."""
    validity, offsets, data = text.buffers()
    buffers = [validity, offsets, pa.py_buffer(bytes(data or b"").translate(table))]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def trim(text: pa.Array) -> pa.Array:
    data = bytes(text.buffers()[2] or b"")
    if data.isascii() and not any(space in data for space in _ASCII_SPACE):
        return text
    return pc.utf8_trim(text, WHITE_SPACE)


def join(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, separator)


def only(mask: pa.Array, values: pa.Array) -> pa.Array:
    """Null where the mask is false."""
    return values if mask.true_count == len(mask) else pc.if_else(mask, values, pa.scalar(None, values.type))


def may_hold(text: pa.Array, *pieces: bytes) -> bool:
    """False if no value holds any of the pieces. Much quicker than asking each value."""
    data = bytes(text.buffers()[2] or b"")
    return any(piece in data for piece in pieces)


def change(values: pa.Array, mask: pa.Array, how: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Replace the masked values. `how` sees each distinct one once, and isn't called if there is none."""
    if not mask.true_count:
        return values
    whole = mask.true_count == len(mask)
    distinct = (values if whole else values.filter(mask)).dictionary_encode()
    changed = how(distinct.dictionary).take(distinct.indices)
    return changed if whole else pc.replace_with_mask(values, mask.fill_null(False), changed)


def each(function: Callable[[str], str | None]) -> Callable[[pa.Array], pa.Array]:
    """For `change`, where Arrow has no such operation."""
    return lambda text: strings([function(value) for value in text.to_pylist()])


def normalized(text: pa.Array, form: str, *respellings: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Each value once it matches the regular expression `form`, or null. The respellings are tried in turn."""
    fits = matches(text, form)
    if not respellings:
        return only(fits, text)
    first, *rest = respellings
    return change(text, pc.and_not(text.is_valid(), fits), lambda odd: normalized(first(odd), form, *rest))
