"""JSON records as columns. A cell is its value's JSON text, so that no digit is lost and a string keeps its quotes.

msgspec reads a window of records at once. It hides repeated names and can't say where an error is, so a window that
has anything but plain objects is read again, record by record.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, repeat
from operator import attrgetter, itemgetter
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import counting, strings
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells, OtherNames
from hippo.sources.readers.json_stream import JsonObject, JsonStream, as_written
from hippo.sources.readers.layout import Layout

# No JSON text holds either character.
REPEAT = "\0"  # between the values of a name that a record has several times
NOT_AN_OBJECT = "\1"  # in every column of such a record

_WINDOW = 2**18  # small enough to stay in the processor's cache
_NOT_STRUCTURE = bytes(set(range(256)).difference(b"{}[,\n"))
_OBJECT = dict[str, msgspec.Raw]
_MOST_STRUCT_MEMBERS = 256  # names in another order cost a search through them

Spellings = Mapping[str, str]  # each accepted lower-case name, and its column


def read_json(content: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells]:
    stream, limits = JsonStream(content, name, contract, layout.encoding), contract.limits
    spellings = {heading: column for column, headings in layout.headings.items() for heading in headings}
    size = min(_WINDOW, limits.record_characters)
    while stream.at_record():
        cells = _at_once(stream, spellings, size, limits.nesting) or _one_by_one(stream, spellings, size)
        yield cells._replace(is_json=True)


def columns_of(names: Iterable[str], spellings: Spellings) -> list[str]:
    """What each of a record's names stands for. An alias counts only where the column's own name is absent."""
    folded = [name.strip().lower() for name in names]
    aliases = {alias: column for alias, column in spellings.items() if alias != column and column not in folded}
    return [aliases.get(name, name) for name in folded]


def _one_by_one(stream: JsonStream, spellings: Spellings, size: int) -> Cells:
    columns: dict[str, list[str]] = {column: [] for column in spellings.values()}
    first, end, lines, others = stream.position + 1, stream.characters_read + size, [], []
    while stream.characters_read < end and stream.at_record():
        lines.append(stream.line)
        record, given = stream.record(), dict[str, list[object]]()
        if not isinstance(record, JsonObject):
            for cells in columns.values():
                cells.append(NOT_AN_OBJECT)
            continue
        for column, (_, value) in zip(columns_of(map(itemgetter(0), record), spellings), record, strict=True):
            given.setdefault(column, []).append(value)
        for column, cells in columns.items():
            cells.append(REPEAT.join(map(as_written, given.pop(column, ()))))
        if given:
            others.append(OtherNames(stream.position, frozenset(given), 1))
    texts = {column: strings(cells) for column, cells in columns.items()}
    return Cells(counting(first, len(lines)), pa.array(lines, pa.int32()), texts, others)


class _Alike:
    """Records that all have the names of the first. As structs, they take half the time of dicts."""

    def __init__(self, data: bytes, is_array: bool) -> None:
        self.names = tuple(_decode(data[: data.find(b"}") + 1], _OBJECT, is_array=False)[0])
        self.records = _decode(data, _struct(self.names), is_array)
        self.members = len(self.names) * len(self.records)

    def values(self, name: str) -> Iterable[bytes]:
        return map(attrgetter(f"member_{self.names.index(name)}"), self.records)

    def shapes(self) -> Iterable[tuple[int, tuple[str, ...], int]]:
        """For each set of names: the index of its first record, the names, and how many records have them."""
        return [(0, self.names, len(self.records))]


class _Varied:
    def __init__(self, data: bytes, is_array: bool) -> None:
        self.records = _decode(data, _OBJECT, is_array)
        self.names = tuple(set[str]().union(*self.records))
        self.members = sum(map(len, self.records))

    def values(self, name: str) -> Iterable[bytes]:
        return map(dict.get, self.records, repeat(name), repeat(b""))

    def shapes(self) -> Iterable[tuple[int, tuple[str, ...], int]]:
        shapes = list(map(tuple, self.records))
        firsts = dict(zip(reversed(shapes), reversed(range(len(shapes))), strict=True))
        return [(firsts[shape], shape, count) for shape, count in Counter(shapes).items()]


def _at_once(stream: JsonStream, spellings: Spellings, size: int, deepest: int) -> Cells | None:
    text, data, structure = _whole_records(stream.ahead(size))
    if not (window := _objects(data, stream.is_array)) or _hides_a_name(window, structure, stream.is_array):
        return None
    first, count = stream.position + 1, len(window.records)
    name_of = {spellings.get(folded := name.strip().lower(), folded): name for name in window.names}
    if len(name_of) < len(window.names) or not (lines := _lines(data, structure, count, stream, deepest)):
        return None
    columns = {
        column: _column(window.values(name_of.pop(column))) if column in name_of else pa.repeat("", count)
        for column in set(spellings.values())
    }
    unwanted = {name: folded for folded, name in name_of.items()}
    others = [
        OtherNames(first + index, frozenset(unwanted[name] for name in names if name in unwanted), records)
        for index, names, records in (window.shapes() if unwanted else ())
    ]
    stream.skip(len(text), count, structure.count(b"\n"))
    return Cells(counting(first, count), pa.array(lines, pa.int32()), columns, others)


def _objects(data: bytes, is_array: bool) -> _Alike | _Varied | None:
    for form in (_Alike, _Varied) if data else ():
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return form(data, is_array)
    return None


def _decode(data: bytes, record: Any, is_array: bool) -> list[Any]:
    return _decoder(list[record]).decode(b"[%b]" % data) if is_array else _decoder(record).decode_lines(data)


@lru_cache(maxsize=64)
def _decoder(shape: Any) -> msgspec.json.Decoder:
    return msgspec.json.Decoder(shape)


@lru_cache(maxsize=16)
def _struct(names: tuple[str, ...]) -> type:
    if len(names) > _MOST_STRUCT_MEMBERS:
        raise ValueError
    members = {f"member_{number}": name for number, name in enumerate(names)}
    fields = [(member, msgspec.Raw) for member in members]
    return msgspec.defstruct("Record", fields, rename=members, forbid_unknown_fields=True, gc=False)


def _whole_records(text: str) -> tuple[str, bytes, bytes]:
    """The text up to the last brace that seems to end a record; as bytes; and its brackets, commas and line ends.

    A brace in a string may mislead this, but what is cut in the wrong place isn't JSON.
    """
    end = text.rfind("}") + 1
    data = text[:end].encode()
    structure = data.translate(None, _NOT_STRUCTURE)
    if not (depth := structure.count(b"{") - structure.count(b"}")):
        return text[:end], data, structure
    while depth and end:
        before = text.rfind("}", 0, end - 1) + 1
        depth, end = depth + 1 - text.count("{", before, end), before
    return _whole_records(text[:end])


def _hides_a_name(window: _Alike | _Varied, structure: bytes, is_array: bool) -> bool:
    """A member that a later one of its name has replaced leaves a comma that nothing accounts for."""
    commas = structure.count(b",") + (0 if is_array else len(window.records) - 1)
    if commas == window.members - 1:
        return False
    return "," in "".join(window.names) or commas != msgspec.json.encode(window.records).count(b",")


def _lines(data: bytes, structure: bytes, records: int, stream: JsonStream, deepest: int) -> list[int] | None:
    """The line of each record. None if one may be nested too deep."""
    gaps = structure.translate(None, b"}[,").split(b"{")[1:-1]
    lines = list(accumulate(map(len, gaps), initial=stream.line))  # of each opening brace
    if len(lines) == records and b"[" not in structure:
        return lines
    texts = list(map(bytes, _decode(data, msgspec.Raw, stream.is_array)))
    braces = list(map(bytes.count, texts, repeat(b"{")))
    if max(braces) + max(map(bytes.count, texts, repeat(b"["))) > deepest:
        return None
    return [lines[brace] for brace in accumulate(braces[:-1], initial=0)]


def _column(values: Iterable[bytes]) -> pa.Array:
    return pc.split_pattern(pa.array([b"\0".join(values)], pa.binary()), b"\0").values.view(pa.string())
