"""A partner's rows as claims and reverts. Its feed says where each field is; the contract's rules judge it."""

import hashlib
import json
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from hippo.sources.columns import change, each, join, may_hold, only, strings, trim
from hippo.sources.contract import CONTRACT, Reading
from hippo.sources.feed import KEY_SEPARATOR, Amount, Code, Feed, Moment, Status, Value
from hippo.sources.readers.json_cells import NOT_AN_OBJECT, REPEAT
from hippo.sources.validation import codes, numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.records import Batch, Field, Judged, not_objects, written_cells

_DIGITS = {"npi": 10, "ndc": 11}
_LONGEST_PARTNER_ID = 200
_NO_VALUE = r"^[\[{\x01]|\x00"  # in JSON: nested, NOT_AN_OBJECT, or with a REPEAT


def judge_feed(batch: Batch, feed: Feed, reading: Reading) -> tuple[list[Judged], pa.Array]:
    """The claims and the reversals, and the file ID of each ignored row."""
    rows = Rows(batch, feed, reading)
    if not feed.status:
        return [rows.claims()], pa.array([], pa.int32())
    reversal, ignored = rows.reversed_and_ignored()
    paid = pc.invert(pc.or_(reversal, ignored))
    judged = [Rows(batch.filter(paid), feed, reading).claims()] if paid.true_count else []
    judged += [Rows(batch.filter(reversal), feed, reading).reverts()] if reversal.true_count else []
    return judged, batch.places["file_id"].filter(ignored)


def problem_of(feed: Feed, field: str, text: str) -> str | None:
    """Why a default or a constant can't stand for a cell of the field, if it can't."""
    value = getattr(feed.fields, field)
    rows = Rows(Batch(pa.record_batch({"position": [1]}), {}, is_json=False), feed, CONTRACT.reading)
    alone = value.model_copy(update={"column": None, "sum": [], "constant": text, "default": None})
    # A term of a sum may be zero or less.
    checked = rows.exact(alone) if value.columns[1:] else rows.field(field, alone).checked
    return None if checked.reasons is None else checked.reasons[0].as_py()


class Rows:
    def __init__(self, batch: Batch, feed: Feed, reading: Reading) -> None:
        self.batch, self.feed, self.reading = batch, feed, reading

    def reversed_and_ignored(self) -> tuple[pa.Array, pa.Array]:
        feed = self.feed
        if isinstance(feed.status, Status):
            return self._has_status(feed.status.reversal), self._has_status(feed.status.ignore)
        price, quantity = (numbers.sign(self.exact(amount)) for amount in (feed.fields.price, feed.fields.quantity))
        # A free claim's reversal shows only in its quantity.
        negative = pc.less(pc.if_else(pc.equal(price, 0), quantity, price), 0).fill_null(False)
        return negative, pa.repeat(False, len(negative))

    def claims(self) -> Judged:
        feed, match = self.feed, self.feed.reversals.match
        fields = {"id": self._key(feed.id, "claims")}
        if isinstance(feed.status, Status):
            # First, since a row of an unknown kind may well lack what a paid one has.
            known = Checked(self._status).refuse(pc.invert(self._has_status(feed.status.paid)), "unknown_status")
            fields = {"status": self._field(Value(column=feed.status.column), known)} | fields
        fields |= {name: self.field(name, value) for name, value in feed.fields}
        kept = {name: self.field("keep", value) for name, value in sorted(feed.keep.items())}
        fields |= {f"keep.{name}": field for name, field in kept.items()}
        if match:
            fields["match"] = self._key(match, "match")
            if feed.reversals.order:
                fields["order"] = self.field("order", feed.reversals.order)
        columns = {name: field.checked.values for name, field in fields.items()}
        if match:
            columns |= {"match_key": columns["match"], "ordered_at": columns.get("order", columns["timestamp"])}
        if kept:
            columns["attributes"] = _json_objects({name: field.checked.values for name, field in kept.items()})
        return self._judged("claims", fields, columns)

    def reverts(self) -> Judged:
        feed, reversals = self.feed, self.feed.reversals
        fields = {"id": self._key(feed.id, "reverts")}
        if reversals.match:
            fields["match"] = self._key(reversals.match, "match")
        else:
            fields["claim_id"] = self._key(reversals.claim_id or feed.id, "claims")
        dated_by = "order" if reversals.order else "timestamp"
        fields[dated_by] = self.field(dated_by, reversals.order or feed.fields.timestamp)
        columns = {name: field.checked.values for name, field in fields.items()}
        columns["timestamp"] = columns[dated_by]
        if reversals.match:
            amounts = numbers.amounts(Checked(pc.abs(self.exact(feed.fields.price).values)), allow_zero=True)
            columns |= {"match_key": columns["match"], "amount": amounts.values}
        return self._judged("reverts", fields, columns)

    def field(self, name: str, value: Value) -> Field:
        if isinstance(value, Amount):
            return self._field(value, self._amounts(value, allow_zero=name == "price"))
        (text,) = self._texts(value)
        if isinstance(value, Code):
            checked = values.check_cells(name, codes.padded(text, _DIGITS[name]) if value.pad else text, self.reading)
        elif isinstance(value, Moment):
            checked = values.once_each(
                text, partial(values.check_times, reading=self.reading, format=value.format, zone=value.timezone)
            )
        else:
            checked = codes.names(text)
        return self._field(value, checked)

    def _judged(self, kind: str, fields: dict[str, Field], columns: dict[str, pa.Array]) -> Judged:
        shown = join(*(text for part in self.feed.id for text in self._texts(part)), separator="|")
        if may_hold(shown, b"\0"):
            shown = pc.replace_substring(shown, "\0", "\ufffd")
        too_long = pc.greater(pc.binary_length(shown), _LONGEST_PARTNER_ID)
        shown = change(shown, too_long, lambda long: pc.utf8_slice_codeunits(long, 0, _LONGEST_PARTNER_ID))
        partner_id = only(pc.not_equal(shown, ""), shown)
        return Judged(kind, self.batch.places, fields, columns | {"partner_id": partner_id}, not_objects(self.batch))

    def _field(self, value: Value, checked: Checked) -> Field:
        def written(indices: pa.Array) -> list[str]:
            parts = [written_cells(text, isinstance(value, Amount))(indices) for text in self._texts(value)]
            return list(map(", ".join, zip(*parts, strict=True)))

        return Field(self._if_plain(value, checked), written)

    def _key(self, parts: list[Value], purpose: str) -> Field:
        """A hash of the values. They may hold a prescription number, so an invalid key isn't shown."""
        texts = [text for part in parts for text in self._texts(part)]
        name = self.feed.name
        checked = Checked(_match_keys(name, texts) if purpose == "match" else _event_ids(name, purpose, texts))
        for part, text in reversed(list(zip(parts, texts, strict=True))):
            if may_hold(text, b"\0", KEY_SEPARATOR.encode()):
                checked = checked.refuse(pc.match_substring_regex(text, r"[\x00\x1f]"), "invalid_character")
            checked = self._if_plain(part, values.required(values.not_mangled(checked, text), text))
        return Field(checked, lambda indices: [""] * len(indices))

    def exact(self, amount: Amount) -> Checked:
        return numbers.total([values.once_each(text, partial(self._parsed, amount)) for text in self._texts(amount)])

    def _amounts(self, amount: Amount, allow_zero: bool) -> Checked:
        if amount.sum:
            return numbers.amounts(self.exact(amount), allow_zero)
        (text,) = self._texts(amount)
        return values.once_each(text, lambda distinct: numbers.amounts(self._parsed(amount, distinct), allow_zero))

    def _parsed(self, amount: Amount, text: pa.Array) -> Checked:
        exact = numbers.from_table(text, amount.decimal or self.feed.decimal, amount.implied_decimals)
        return values.required(exact, text)

    def _has_status(self, listed: list[str]) -> pa.Array:
        return pc.is_in(self._status, pc.utf8_upper(strings(listed)))

    @cached_property
    def _status(self) -> pa.Array:
        assert isinstance(self.feed.status, Status)
        return pc.utf8_upper(self._cells(self.feed.status.column))

    def _texts(self, value: Value) -> list[pa.Array]:
        if not value.columns:
            return [pa.repeat((value.constant or value.default or "").strip(), len(self.batch.places))]
        texts = list(map(self._cells, value.columns))
        if not isinstance(value, Amount):
            texts = list(map(codes.without_point, texts))
        if value.default is None:
            return texts
        return [pc.if_else(pc.equal(text, ""), value.default.strip(), text) for text in texts]

    def _cells(self, column: str) -> pa.Array:
        cells = self.batch.cells[column.lower()]
        if not self.batch.is_json:
            return cells
        # In a partner's JSON, a value is its text, whatever its type.
        # A nested one may hold anything, so it goes no further.
        bare = pc.if_else(pc.match_substring_regex(cells, f"^null$|{_NO_VALUE}"), "", cells)
        numbers_as_cells = pc.replace_substring(bare, ".", ",") if column.lower() in self.feed.decimal_commas else bare
        return pc.if_else(pc.starts_with(bare, '"'), trim(values.unquoted(bare)), numbers_as_cells)

    def _if_plain(self, value: Value, checked: Checked) -> Checked:
        not_plain = "not_a_number" if isinstance(value, Amount) else "not_a_string"
        for column in value.columns if self.batch.is_json else ():
            cells = self.batch.cells[column.lower()]
            if pc.match_substring_regex(cells, _NO_VALUE).true_count:
                checked = checked.refuse(pc.match_substring_regex(cells, r"^[\[{]"), not_plain)
                checked = checked.refuse(pc.match_substring(cells, REPEAT), "duplicate_field")
                checked = checked.refuse(pc.equal(cells, NOT_AN_OBJECT), "not_an_object")
        return checked


def _event_ids(feed: str, kind: str, texts: list[pa.Array]) -> pa.Array:
    """As `feed.event_id` has them."""
    sha256 = hashlib.sha256
    digests = _column([sha256(text).digest() for text in _key_texts(feed, kind, *texts)], 32)
    return pc.binary_slice(digests, 0, 16).cast(pa.binary(16))


def _match_keys(feed: str, texts: list[pa.Array]) -> pa.Array:
    """A quick hash does for these: four bytes of the feed's own lead them, so no partner can forge another's."""
    digests = _column(list(map(xxhash.xxh3_128_digest, _key_texts(feed, *texts))), 16)
    return pc.binary_replace_slice(digests, 0, 4, hashlib.sha256(feed.encode()).digest()[:4])


def _key_texts(*parts: pa.Array | str) -> list[bytes]:
    return join(*parts, separator=KEY_SEPARATOR).view(pa.binary()).to_pylist()


def _column(digests: list[bytes], size: int) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(size), len(digests), [None, pa.py_buffer(b"".join(digests))])


def _json_objects(columns: dict[str, pa.Array]) -> pa.Array:
    """An empty cell is null."""
    members = []
    for name, text in columns.items():
        special = pc.match_substring_regex(text, r'["\\\x00-\x1f]')
        escaped = change(text, special, each(lambda value: json.dumps(value, ensure_ascii=False)[1:-1]))
        members.append(pc.if_else(pc.equal(text, ""), f'"{name}": null', join(f'"{name}": "', escaped, '"')))
    return join("{", join(*members, separator=", "), "}")
