"""Validate a batch of records, and describe the invalid ones."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from hippo.model import RECONCILED, names
from hippo.sources.columns import matches
from hippo.sources.readers.json_cells import NOT_AN_OBJECT, REPEAT
from hippo.sources.readers.json_stream import DECODER, as_written
from hippo.sources.rules import Rules
from hippo.sources.validation import times, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.numbers import JSON_NUMBER

_MOST_SHOWN = 200
_OF_INVALID = {"id", "partner_id", *names(RECONCILED)}


class Batch(NamedTuple):
    """Cells of one or more files that are read alike."""

    places: pa.RecordBatch  # file_id, position, line
    cells: dict[str, pa.Array]
    is_json: bool

    def filter(self, mask: pa.Array) -> "Batch":
        if mask.true_count == len(mask):
            return self
        return Batch(self.places.filter(mask), {name: it.filter(mask) for name, it in self.cells.items()}, self.is_json)


class Field(NamedTuple):
    checked: Checked
    written: Callable[[pa.Array], list[str]]  # how to show the values at these indices, where they are invalid


class Validated(NamedTuple):
    """Records of one kind."""

    kind: str
    places: pa.RecordBatch
    fields: dict[str, Field]  # in the order that decides a record's first problem
    columns: dict[str, pa.Array]  # those of its Parquet file
    not_objects: pa.Array | None = None

    def wrong(self) -> pa.Array | None:
        """Which records are invalid, if any is."""
        masks = [
            field.checked.reasons.is_valid() for field in self.fields.values() if field.checked.reasons is not None
        ]
        return reduce(pc.or_, masks) if masks else None

    def invalid(self, wrong: pa.Array) -> Iterator[dict[str, Any]]:
        """Rows for invalid.parquet, with `fields` and `problems` still as dicts."""
        indices = pc.indices_nonzero(wrong)
        shown = {name: _shown(field, indices) for name, field in self.fields.items()}
        extra = {name: self.columns[name].take(indices).to_pylist() for name in self.columns.keys() & _OF_INVALID}
        no_object = [False] * len(indices) if self.not_objects is None else self.not_objects.take(indices).to_pylist()
        for row, place in enumerate(self.places.take(indices).to_pylist()):
            record = place | {"kind": self.kind} | {name: column[row] for name, column in extra.items()}
            if no_object[row]:
                yield record | {"reason": "not_an_object", "field": None, "fields": {}, "problems": {}}
                continue
            problems = {name: column[row][1] for name, column in shown.items() if column[row][1]}
            field, reason = next(iter(problems.items()))
            fields = {name: column[row][0] for name, column in shown.items()}
            yield record | {"reason": reason, "field": field, "fields": fields, "problems": problems}


def validate(batch: Batch, kind: str, rules: Rules) -> Validated:
    """Records with the contract's own fields."""
    check = values.check_json if batch.is_json else values.check_cells
    fields = {}
    for name, type_name in rules.contract.sources[kind].fields.items():  # type: ignore[index]
        cells = batch.cells[name]
        if type_name == "optional_date":
            text = values.json_text(cells) if batch.is_json else cells
            fields[name] = Field(values.optional_dates(text, rules.contract.reading), written_cells(text))
            continue
        written = _written_json(cells) if batch.is_json else written_cells(cells, values.is_number(type_name))
        fields[name] = Field(check(type_name, cells, rules.contract.reading), written)
    columns = {name: field.checked.values for name, field in fields.items()}
    if kind == "claims":
        columns["claim_date"] = times.days_in_utc(columns["timestamp"])
    elif kind == "reverts":
        columns["action"] = pa.repeat("reversal", len(batch.places))
    return Validated(kind, batch.places, fields, columns, not_objects(batch))


def not_objects(batch: Batch) -> pa.Array | None:
    return pc.equal(next(iter(batch.cells.values())), NOT_AN_OBJECT) if batch.is_json else None


def written_cells(cells: pa.Array, is_number: bool = False) -> Callable[[pa.Array], list[str]]:
    """As JSON would have them, so that an invalid record is the same in either format."""

    def written(indices: pa.Array) -> list[str]:
        taken = cells.take(indices)
        bare = matches(taken, JSON_NUMBER if is_number else "").to_pylist()
        return [
            text if plain or not text else json.dumps(text) for text, plain in zip(taken.to_pylist(), bare, strict=True)
        ]

    return written


def _written_json(cells: pa.Array) -> Callable[[pa.Array], list[str]]:
    def one(cell: str) -> str:
        texts = [] if cell in ("", NOT_AN_OBJECT) else cell.split(REPEAT)
        return ", ".join(as_written(DECODER.decode(text)) for text in texts)

    return lambda indices: list(map(one, cells.take(indices).to_pylist()))


def _shown(field: Field, indices: pa.Array) -> list[tuple[str, str | None]]:
    """Each value's normal form, or else how it was written and why that is wrong."""
    found, reasons, _ = field.checked.take(indices)
    normal = (found.cast(pa.timestamp("us")) if pa.types.is_timestamp(found.type) else found).to_pylist()
    if reasons is None:
        return [(_normal_form(value), None) for value in normal]
    written = iter(field.written(indices.filter(reasons.is_valid())))
    return [
        (next(written)[:_MOST_SHOWN] if reason else _normal_form(value), reason)
        for value, reason in zip(normal, reasons.to_pylist(), strict=True)
    ]


def _normal_form(value: object) -> str:
    if isinstance(value, bytes):
        return str(UUID(bytes=value))
    if isinstance(value, datetime):
        return value.replace(tzinfo=UTC).isoformat()
    return format(value, "f") if isinstance(value, Decimal) else "" if value is None else str(value)
