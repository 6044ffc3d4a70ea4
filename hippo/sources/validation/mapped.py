"""The values that a feed maps, out of a partner's cells."""

from collections.abc import Callable
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import join, matches, may_hold, strings, trim
from hippo.sources.contract import CONTRACT, ParseOptions
from hippo.sources.feed import Feed
from hippo.sources.feed_netting import Status
from hippo.sources.feed_values import Amount, Code, Moment, Value
from hippo.sources.readers.json_cells import NOT_AN_OBJECT, REPEAT
from hippo.sources.validation import codes, numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.records import Batch, Field, written_cells

NULL_WORDS = r"(?i:\(?null\)?|nan|none|<?na>?|nat)|\\N"  # as databases and data frames write an empty cell
_ROUNDED_CODE = r"\d\.\d+E\d+"  # as Java writes a float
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
    def __init__(self, batch: Batch, feed: Feed, options: ParseOptions) -> None:
        self.batch, self.feed, self.options = batch, feed, options
        self._cells: dict[str, pa.Array] = {}

    def field(self, name: str, value: Value) -> Field:
        if isinstance(value, Amount):
            return self.as_field(value, self._amounts(value, allow_zero=name != "quantity"))
        (text,) = self.texts(value)
        if isinstance(value, Code):
            text = codes.without_zeros(text) if self.options.codes_with_zeros else text
            text = codes.padded(text, codes.DIGITS[name]) if value.pad else text
            checked = values.check_cells(name, text, self.options)
        elif isinstance(value, Moment):
            checked = values.check_distinct(
                text, partial(values.check_times, options=self.options, format=value.format, zone=value.timezone)
            )
        else:
            # A kept value is only text, so a failed formula there doesn't cost the claim.
            return Field(self._if_one_value(value, codes.names(text)), self._written(value))
        return self.as_field(value, checked)

    def as_field(self, value: Value, checked: Checked) -> Field:
        return Field(self.refuse_non_values(value, checked), self._written(value))

    def _written(self, *mapped: Value) -> Callable[[pa.Array], list[str]]:
        def written(indices: pa.Array) -> list[str]:
            parts = [written_cells(text, isinstance(it, Amount))(indices) for it in mapped for text in self.texts(it)]
            return list(map(", ".join, zip(*parts, strict=True)))

        return written

    def exact(self, amount: Amount) -> Checked:
        return numbers.total([values.check_distinct(text, partial(self.parsed, amount)) for text in self.texts(amount)])

    def _amounts(self, amount: Amount, allow_zero: bool) -> Checked:
        if amount.sum:
            return numbers.amounts(self.exact(amount), allow_zero)
        (text,) = self.texts(amount)
        return values.check_distinct(text, lambda distinct: numbers.amounts(self.parsed(amount, distinct), allow_zero))

    def parsed(self, amount: Amount, text: pa.Array) -> Checked:
        """Exact values of text that is written as this amount is."""
        number = numbers.without_overpunch(text) if amount.overpunch else text
        exact = numbers.from_table(number, amount.decimal or self.feed.decimal, amount.implied_decimals)
        if exact.reasons is not None and self.options.named_causes and not amount.overpunch:
            exact = exact.refuse(matches(text, rf"\d{numbers.OVERPUNCHED}"), "needs_overpunch")
        return values.required(exact, text)

    def has_status(self, listed: list[str]) -> pa.Array:
        return pc.is_in(self.status, self._as_status(strings(listed)))

    @cached_property
    def status(self) -> pa.Array:
        return join(*(self._as_status(self.cells(column)) for column in self._status_columns), separator="/")

    def status_field(self, checked: Checked) -> Field:
        parts = [Value(column=column) for column in self._status_columns]
        for part in parts:
            checked = self.refuse_non_values(part, checked)
        return Field(checked, self._written(*parts))

    @property
    def _status_columns(self) -> list[str]:
        assert isinstance(self.feed.status, Status)
        return self.feed.status.column

    def _as_status(self, text: pa.Array) -> pa.Array:
        return pc.utf8_upper(codes.without_zeros(text) if self.options.codes_with_zeros else text)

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
        if (text := self._cells.get(column)) is None:
            text = self._as_text(column)
            if self.feed.empty_values and (empty := pc.is_in(text, strings(self.feed.empty_values))).true_count:
                text = pc.if_else(empty, "", text)
            self._cells[column] = text
        return text

    def _as_text(self, column: str) -> pa.Array:
        cells = self.batch.cells[column.lower()]
        if not self.batch.is_json:
            return cells
        # In a partner's JSON, a value is its text, whatever its type.
        # A nested one may hold anything, so it is never stored.
        bare = pc.if_else(pc.match_substring_regex(cells, f"^null$|{_NO_VALUE}"), "", cells)
        numbers_as_cells = pc.replace_substring(bare, ".", ",") if column.lower() in self.feed.decimal_commas else bare
        return pc.if_else(pc.starts_with(bare, '"'), trim(values.unquoted(bare)), numbers_as_cells)

    def refuse_non_values(self, value: Value, checked: Checked) -> Checked:
        """Refuses cells such as #N/A or 1.2E10, and says where an invalid one, such as NULL, needs `empty_values`."""
        for text in map(self.cells, value.columns if self.options.named_causes else ()):
            checked = values.refuse_failed_formulas(checked, text, self.options)
            if not isinstance(value, Amount) and may_hold(text, b".") and may_hold(text, b"E"):
                checked = checked.refuse(matches(text, _ROUNDED_CODE), "scientific_notation")
            if checked.reasons is not None:
                is_null = pc.and_(checked.reasons.is_valid(), matches(text, NULL_WORDS))
                checked = checked.refuse(is_null, "needs_empty_values")
        return self._if_one_value(value, checked)

    def _if_one_value(self, value: Value, checked: Checked) -> Checked:
        nested = "not_a_number" if isinstance(value, Amount) else "not_a_string"
        for column in value.columns if self.batch.is_json else ():
            cells = self.batch.cells[column.lower()]
            if pc.match_substring_regex(cells, _NO_VALUE).true_count:
                checked = checked.refuse(pc.match_substring_regex(cells, r"^[\[{]"), nested)
                checked = checked.refuse(pc.match_substring(cells, REPEAT), "duplicate_field")
                checked = checked.refuse(pc.equal(cells, NOT_AN_OBJECT), "not_an_object")
        return checked
