"""The values that a feed maps, out of a partner's cells."""

from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import strings, trim
from hippo.sources.contract import CONTRACT, Reading
from hippo.sources.feed import Feed, Status
from hippo.sources.feed_values import Amount, Code, Moment, Value
from hippo.sources.readers.json_cells import NOT_AN_OBJECT, REPEAT
from hippo.sources.validation import codes, numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.records import Batch, Field, written_cells

_DIGITS = {"npi": 10, "ndc": 11}
_NO_VALUE = r"^[\[{\x01]|\x00"  # in JSON: nested, NOT_AN_OBJECT, or with a REPEAT


def problem_of(feed: Feed, field: str, text: str) -> str | None:
    """Why a default or a constant can't stand for a cell of the field, if it can't."""
    value = getattr(feed.fields, field)
    mapped = Mapped(Batch(pa.record_batch({"position": [1]}), {}, is_json=False), feed, CONTRACT.reading)
    alone = value.model_copy(update={"column": None, "sum": [], "constant": text, "default": None})
    # A term of a sum may be zero or less.
    checked = mapped.exact(alone) if value.columns[1:] else mapped.field(field, alone).checked
    return None if checked.reasons is None else checked.reasons[0].as_py()


class Mapped:
    def __init__(self, batch: Batch, feed: Feed, reading: Reading) -> None:
        self.batch, self.feed, self.reading = batch, feed, reading

    def field(self, name: str, value: Value) -> Field:
        if isinstance(value, Amount):
            return self.as_field(value, self._amounts(value, allow_zero=name == "price"))
        (text,) = self.texts(value)
        if isinstance(value, Code):
            checked = values.check_cells(name, codes.padded(text, _DIGITS[name]) if value.pad else text, self.reading)
        elif isinstance(value, Moment):
            checked = values.once_each(
                text, partial(values.check_times, reading=self.reading, format=value.format, zone=value.timezone)
            )
        else:
            checked = codes.names(text)
        return self.as_field(value, checked)

    def as_field(self, value: Value, checked: Checked) -> Field:
        def written(indices: pa.Array) -> list[str]:
            parts = [written_cells(text, isinstance(value, Amount))(indices) for text in self.texts(value)]
            return list(map(", ".join, zip(*parts, strict=True)))

        return Field(self.if_plain(value, checked), written)

    def exact(self, amount: Amount) -> Checked:
        return numbers.total([values.once_each(text, partial(self._parsed, amount)) for text in self.texts(amount)])

    def _amounts(self, amount: Amount, allow_zero: bool) -> Checked:
        if amount.sum:
            return numbers.amounts(self.exact(amount), allow_zero)
        (text,) = self.texts(amount)
        return values.once_each(text, lambda distinct: numbers.amounts(self._parsed(amount, distinct), allow_zero))

    def _parsed(self, amount: Amount, text: pa.Array) -> Checked:
        exact = numbers.from_table(text, amount.decimal or self.feed.decimal, amount.implied_decimals)
        return values.required(exact, text)

    def has_status(self, listed: list[str]) -> pa.Array:
        return pc.is_in(self.status, pc.utf8_upper(strings(listed)))

    @cached_property
    def status(self) -> pa.Array:
        assert isinstance(self.feed.status, Status)
        return pc.utf8_upper(self.cells(self.feed.status.column))

    def texts(self, value: Value) -> list[pa.Array]:
        if not value.columns:
            return [pa.repeat((value.constant or value.default or "").strip(), len(self.batch.places))]
        texts = list(map(self.cells, value.columns))
        if not isinstance(value, Amount):
            texts = list(map(codes.without_point, texts))
        if value.default is None:
            return texts
        return [pc.if_else(pc.equal(text, ""), value.default.strip(), text) for text in texts]

    def cells(self, column: str) -> pa.Array:
        cells = self.batch.cells[column.lower()]
        if not self.batch.is_json:
            return cells
        # In a partner's JSON, a value is its text, whatever its type.
        # A nested one may hold anything, so it goes no further.
        bare = pc.if_else(pc.match_substring_regex(cells, f"^null$|{_NO_VALUE}"), "", cells)
        numbers_as_cells = pc.replace_substring(bare, ".", ",") if column.lower() in self.feed.decimal_commas else bare
        return pc.if_else(pc.starts_with(bare, '"'), trim(values.unquoted(bare)), numbers_as_cells)

    def if_plain(self, value: Value, checked: Checked) -> Checked:
        not_plain = "not_a_number" if isinstance(value, Amount) else "not_a_string"
        for column in value.columns if self.batch.is_json else ():
            cells = self.batch.cells[column.lower()]
            if pc.match_substring_regex(cells, _NO_VALUE).true_count:
                checked = checked.refuse(pc.match_substring_regex(cells, r"^[\[{]"), not_plain)
                checked = checked.refuse(pc.match_substring(cells, REPEAT), "duplicate_field")
                checked = checked.refuse(pc.equal(cells, NOT_AN_OBJECT), "not_an_object")
        return checked
