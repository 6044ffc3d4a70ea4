"""Explain a file that has no valid record. It is refused, since counting every record as invalid is easy to miss."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from hippo.request import Kind
from hippo.sources.contract import Contract
from hippo.sources.readers.json_cells import columns_of
from hippo.sources.readers.json_stream import DECODER, JsonObject, children

_AS_RECORDS = "Save the records as one array of objects, or as JSON Lines."
_OF_AN_ERROR = {"error", "errors", "errorcode", "errormessage", "message", "detail", "fault", "status", "statuscode"}
_MOST_LOOKED_AT = 100


def misplaced(records: Iterable[object], kind: Kind, contract: Contract) -> str | None:
    """The first sign that these are records of another kind, or that they are wrapped."""
    for record in records:
        own = _fields_in(record, kind, contract)
        if own >= contract.sources[kind].required:
            continue
        for other, source in contract.sources.items():
            if _is_complete(record, other, contract) and own <= source.spellings.keys():
                return f"holds {other}, not {kind}. Pass its folder as the {other} directory."
        if _holds_record(record, kind, contract):
            return f"has its {kind} wrapped in an outer object or list. Save them as one array or as JSON Lines."
    return None


def other_shape(records: Iterable[object], names: set[str]) -> str | None:
    """A shape in which programs often save records that have these lower-case names."""
    for record in islice(records, _MOST_LOOKED_AT):
        if type(record) is str and _is_json(record):
            return f"holds its JSON inside a string: it was encoded twice. {_AS_RECORDS}"
        if isinstance(record, list):
            return f"holds lists of values, which have no names. {_AS_RECORDS}"
        if not isinstance(record, JsonObject):
            continue
        members = {name.strip().lower(): value for name, value in record}
        if 2 * sum(isinstance(members.get(name), JsonObject | list) for name in names) > len(names):
            return f'is saved by column, not by record. {_AS_RECORDS} In pandas, that is orient="records".'
        if {"columns", "data"} <= members.keys():
            return f'has its column names apart from its rows. {_AS_RECORDS} In pandas, that is orient="records".'
        if members.keys() & _OF_AN_ERROR and not members.keys() & (names - _OF_AN_ERROR):
            return "looks like a server's error message, saved in place of the records. Download the file again."
    return None


def _is_json(text: str) -> bool:
    with suppress(Exception):
        return isinstance(DECODER.decode(text), JsonObject | list)
    return False


def _fields_in(value: object, kind: Kind, contract: Contract) -> set[str]:
    source = contract.sources[kind]
    names = [name for name, _ in value] if isinstance(value, JsonObject) else []
    return source.fields.keys() & columns_of(names, source.spellings)


def _is_complete(value: object, kind: Kind, contract: Contract) -> bool:
    return _fields_in(value, kind, contract) >= contract.sources[kind].required


def _holds_record(value: object, kind: Kind, contract: Contract) -> bool:
    nested = (child for child in children(value) if isinstance(child, JsonObject | list))
    return any(_is_complete(child, kind, contract) or _holds_record(child, kind, contract) for child in nested)
