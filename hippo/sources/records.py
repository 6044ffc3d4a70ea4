"""Judge each JSON record against the contract of its kind."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

from hippo.errors import SourceError
from hippo.request import Kind
from hippo.sources.contract import CONTRACT
from hippo.sources.json_stream import SPACE, JsonObject, JsonStream, children
from hippo.sources.values import TYPES, Denoised, InvalidValue, JsonNumber

_SIMPLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_ .-]{0,63}")
_SIMPLE_SCALAR = r'(?:"[^"\\\x00-\x1f]*+"|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+|true|false|null)'
_MAX_NOTES = 100
_MAX_LAYOUTS = 64  # a file whose records all differ mustn't cost a compiled pattern each
_MAX_SHOWN = 200


class ValidRecords(NamedTuple):
    positions: range
    columns: list[list[str]]  # the values of each field, in the contract's order


class InvalidRecord(NamedTuple):
    position: int
    id: str | None
    reason: str
    field: str | None
    fields: dict[str, str]  # normal forms where valid, else as written


class RecordReader:
    """Reads one file. `notes` counts records by (code, field), for the quality views."""

    def __init__(self, kind: Kind, name: str) -> None:
        self.kind, self.name = kind, name
        self.notes: Counter[tuple[str, str]] = Counter()
        source = CONTRACT.sources[kind]
        self._types = {field: TYPES[type_name] for field, type_name in source.fields.items()}
        self._layouts: dict[tuple[str, ...], re.Pattern[str] | None] = {}
        self._suspicion: str | None = None

    def read(self, stream: IO[bytes]) -> Iterator[ValidRecords | InvalidRecord]:
        records = JsonStream(stream, self.name)
        pattern, unknown = None, set[str]()
        any_valid = False
        for record in records:
            judged = self.judge(record, records.position)
            if isinstance(judged, ValidRecords) and isinstance(record, JsonObject):
                any_valid, self._suspicion, names = True, None, _names(record)
                pattern, unknown = self._layout(names, records), self._unknown(names)
            elif not any_valid:
                self._suspicion = self._suspicion or self._suspect(record)
            yield judged
            # Most records are laid out like the one before and need no respelling: one match each does for them.
            while pattern and (columns := records.take_matching(pattern, tuple(self._types))):
                positions = range(records.position + 1 - len(columns[0]), records.position + 1)
                self._note_unknown(unknown, len(positions))
                yield ValidRecords(positions, columns)
        self.refuse_misfit()

    def refuse_misfit(self) -> None:
        """Without a valid record, counting the wrong kind or `{"claims": [...]}` as invalid would lose all it holds."""
        if self._suspicion:
            raise SourceError(f"{self.name} {self._suspicion}")

    def judge(self, record: object, position: int) -> ValidRecords | InvalidRecord:
        if not isinstance(record, JsonObject):
            return InvalidRecord(position, None, "not_an_object", None, {})
        names = _names(record)
        self._note_unknown(self._unknown(names), 1)
        given: dict[str, list[object]] = {}
        for field, (_, value) in zip(_fields_of(names, self.kind), record, strict=True):
            given.setdefault(field, []).append(value)
        fields: dict[str, str] = {}
        problems: dict[str, str] = {}
        for field in self._types:
            try:
                fields[field] = self._normalise(field, given.get(field, []))
            except InvalidValue as invalid:
                fields[field] = ", ".join(map(_as_written, given.get(field, [])))[:_MAX_SHOWN]
                problems[field] = invalid.args[0]
        if problems:
            field, reason = next(iter(problems.items()))
            return InvalidRecord(position, None if "id" in problems else fields.get("id"), reason, field, fields)
        self.notes.update(("float_noise", field) for field, text in fields.items() if isinstance(text, Denoised))
        return ValidRecords(range(position, position + 1), [[text] for text in fields.values()])

    def _normalise(self, field: str, values: list[object]) -> str:
        forms = {self._types[field].normalise(value) for value in values if value is not None}
        if not forms:
            raise InvalidValue("missing_field")
        if len(forms) > 1 or None in values:
            raise InvalidValue("duplicate_field")
        return forms.pop()

    def _unknown(self, names: tuple[str, ...]) -> set[str]:
        return set(_fields_of(names, self.kind)).difference(self._types)

    def _note_unknown(self, names: set[str], records: int) -> None:
        """Sorted, so that the same names find room in every process, and `verify` gets the same notes."""
        unnamed = False
        for name in sorted(names):
            has_room = ("unknown_field", name) in self.notes or len(self.notes) < _MAX_NOTES
            # An odd name may be record content, and notes are open to readers.
            if has_room and _SIMPLE_NAME.fullmatch(name):
                self.notes["unknown_field", name] += records
            else:
                unnamed = True
        if unnamed:
            self.notes["unknown_field", "(other)"] += records

    def _layout(self, names: tuple[str, ...], records: JsonStream) -> re.Pattern[str] | None:
        """A pattern for a further valid record with these very names, each value in its usual form."""
        if names not in self._layouts and len(self._layouts) < _MAX_LAYOUTS:
            fields = _fields_of(names, self.kind)
            usable = len(set(fields)) == len(fields) <= _MAX_NOTES and all(map(_SIMPLE_NAME.fullmatch, names))
            members = (
                f'{SPACE}"{re.escape(name)}"{SPACE}:{SPACE}{self._usual_value(field)}{SPACE}'
                for name, field in zip(names, fields, strict=True)
            )
            self._layouts[names] = records.pattern_for(rf"\{{{','.join(members)}\}}") if usable else None
        return self._layouts.get(names)

    def _usual_value(self, field: str) -> str:
        if field not in self._types:
            return _SIMPLE_SCALAR
        return re.sub(r"\((?!\?)", f"(?P<{field}>", self._types[field].usual_json)

    def _suspect(self, record: object) -> str | None:
        """What an invalid record says about its whole file."""
        own = _fields_in(record, self.kind)
        if own == self._types.keys():
            return None
        for kind, source in CONTRACT.sources.items():
            if _is_complete(record, kind) and own <= source.spellings.keys():
                return f"holds {kind}, not {self.kind}. Pass its folder as the {kind} directory."
        if _holds_record(record, self.kind):
            return f"has its {self.kind} wrapped in an outer object or list. Save them as one array or as JSON Lines."
        return None


def _names(record: JsonObject) -> tuple[str, ...]:
    return tuple(name for name, _ in record)


def _fields_in(value: object, kind: Kind) -> set[str]:
    names = _names(value) if isinstance(value, JsonObject) else ()
    return CONTRACT.sources[kind].fields.keys() & _fields_of(names, kind)


def _is_complete(value: object, kind: Kind) -> bool:
    return _fields_in(value, kind) == CONTRACT.sources[kind].fields.keys()


def _holds_record(value: object, kind: Kind) -> bool:
    nested = (child for child in children(value) if isinstance(child, JsonObject | list))
    return any(_is_complete(child, kind) or _holds_record(child, kind) for child in nested)


@lru_cache(maxsize=16)
def _fields_of(names: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
    """What each name stands for. An alias counts only where the field's own name is absent."""
    folded = [name.strip().lower() for name in names]
    aliases = {alias: field for alias, field in CONTRACT.sources[kind].aliases.items() if field not in folded}
    return tuple(aliases.get(name, name) for name in folded)


def _as_written(value: object) -> str:
    return value if isinstance(value, JsonNumber) else json.dumps(value)
