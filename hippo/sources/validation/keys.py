"""A row's ID, match key and order, from the values of its cells, however they are spelled."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from hippo.sources.columns import change, each, join, matches, may_hold, only, strings, translated
from hippo.sources.contract import ParseOptions
from hippo.sources.feed_netting import Kept, Typed
from hippo.sources.feed_values import Amount, Code, Moment, Value
from hippo.sources.id_key import IdKey
from hippo.sources.identity import Identity
from hippo.sources.validation import codes, numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.mapped import Mapped
from hippo.sources.validation.records import Batch, Field

_SEPARATOR = "\x1f"
_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"
_SLASHED_DATE = r"\d\d?/\d\d?/\d{4}"
# A value must give the same key under every contract, so this never follows the contract of its file.
_SPELLINGS = ParseOptions(utc_suffix=True, twelve_digit_ndc=True, codes_with_point=True, spaced_offset=True)
_COUNTING_DOWN = bytes.maketrans(b"0123456789", b"9876543210")
_SEQUENCE_WIDTH = 21  # of the largest numeric(20, 6)


class Keys:
    def __init__(self, mapped: Mapped, identity: Identity, id_key: IdKey) -> None:
        self.mapped, self.identity, self.id_key = mapped, identity, id_key
        self.feed = identity.feed

    def id(self, parts: list[Typed], purpose: str, order: pa.Array | None = None) -> Field:
        """`purpose` keeps a claim's ID apart from that of a reversal with the same values.

        The parts are read like those of `id`, which they may repeat in other columns.
        """
        texts = [self._comparable(part, like) for part, like in zip(parts, self.feed.id, strict=True)]
        sha256, more = hashlib.sha256, [] if order is None else [order.fill_null("")]
        hashes = _column([sha256(text).digest() for text in _joined(self.feed.name, purpose, *texts, *more)], 32)
        halves = pc.binary_slice(hashes, 0, 16).cast(pa.binary(16))
        ids = _column([self.id_key.encrypt(bytes(halves.buffers()[1] or b"")[: 16 * len(halves)])], 16)
        return self._checked(parts, ids)

    def match_key(self, parts: list[Typed]) -> Field:
        """No view shows it, so a fast hash is enough. Four bytes from the feed's name keep partners apart."""
        texts = [self._comparable(part, part) for part in parts]
        digests = _column(list(map(xxhash.xxh3_128_digest, _joined(self.feed.name, *texts))), 16)
        prefix = hashlib.sha256(self.feed.name.encode()).digest()[:4]
        return self._checked(parts, pc.binary_replace_slice(digests, 0, 4, prefix))

    def order(self) -> tuple[dict[str, Field], pa.Array | None]:
        """Each part of `order`, and text that sorts like all of them together, unless they are a single time."""
        fields = {
            "order" + (f".{place}" if place > 1 else ""): self._order_part(part)
            for place, part in enumerate(self.feed.order, start=1)
        }
        if len(fields) < 2 and not any(part.number for part in self.feed.order):
            return fields, None
        return fields, join(*(sortable(field.checked.values) for field in fields.values()), separator=" ")

    def kept(self, part: Kept) -> Field:
        """A kept column is stored in its type's usual spelling, and else as written."""
        field = self.mapped.field("keep", _as_text(part))
        if not self.identity.by_value:
            return field
        text = field.checked.values
        usual = _with_usual_fraction(pc.coalesce(self._typed(text.fill_null(""), part), text))
        if part.pseudonym:
            usual = _by_distinct_value(usual.fill_null(""), partial(_pseudonyms, self.id_key))
            field = field._replace(written=lambda indices: [""] * len(indices))
        return field._replace(checked=field.checked._replace(values=only(text.is_valid(), usual)))

    def _order_part(self, part: Typed) -> Field:
        if part.number:
            number = Amount(**_as_text(part).model_dump())
            (text,) = self.mapped.texts(number)
            checked = values.check_distinct(text, lambda it: numbers.signed(self.mapped.parsed(number, it)))
            return self.mapped.as_field(number, checked)
        return self.mapped.field("order", part)

    def _comparable(self, part: Typed, like: Typed) -> pa.Array:
        (text,) = self.mapped.texts(_as_text(part))
        if not self.identity.by_value:
            return text
        if self.identity.type_of(like)[0] != "text":
            return _by_distinct_value(text, lambda it: _without_zeros(pc.coalesce(self._typed(it, like), it)))
        if may_hold(text, b":"):
            text = change(text, matches(text, _ISO_TIME), lambda it: pc.coalesce(self._time(it, None), it))
        return _without_zeros(text)

    def _typed(self, text: pa.Array, part: Typed) -> pa.Array:
        """In the one spelling of the part's type. Null where the text is not of that type."""
        type_name, value = self.identity.type_of(part)
        if type_name == "time" and isinstance(value, Moment):
            return _by_distinct_value(text, partial(self._time, format=value.format))
        if type_name == "number":
            return _by_distinct_value(text, partial(self._number, value=value))
        if isinstance(value, Code):
            padded = codes.padded(text, codes.DIGITS[type_name]) if value.pad else text
            return values.check_cells(type_name, padded, _SPELLINGS).values
        return pa.nulls(len(text), pa.string())

    def _time(self, text: pa.Array, format: str | None) -> pa.Array:
        moments = values.check_times(text, _SPELLINGS, format).values.cast(pa.timestamp("us"))
        return pc.replace_substring_regex(moments.cast(pa.string()), r"( 00:00:00)?\.000000$", "")

    def _number(self, text: pa.Array, value: Value) -> pa.Array:
        amount = value if isinstance(value, Amount) else Amount(constant="0")
        exact = self.mapped.parsed(amount, text)
        return pc.replace_substring_regex(numbers.signed(exact).values.cast(pa.string()), r"\.?0*$", "")

    def _checked(self, parts: list[Typed], hashes: pa.Array) -> Field:
        """The values may hold a prescription number, so an invalid key isn't shown."""
        checked = Checked(hashes)
        for part in map(_as_text, reversed(parts)):
            (text,) = self.mapped.texts(part)
            if may_hold(text, b"\0", _SEPARATOR.encode()):
                checked = checked.refuse(pc.match_substring_regex(text, r"[\x00\x1f]"), "invalid_character")
            checked = self.mapped.refuse_non_values(
                part, values.required(values.refuse_scientific(checked, text), text)
            )
        return Field(checked, lambda indices: [""] * len(indices))


def known_as(identity: Identity, options: ParseOptions, id_key: IdKey, given: Sequence[str]) -> list[UUID]:
    """The IDs, and the match key, that rows with these values in their `id` columns have."""
    feed = identity.feed
    named = [part for part in feed.id if part.column]
    if len(given) == len(feed.id):
        given = [value for part, value in zip(feed.id, given, strict=True) if part.column]
    if len(given) != len(named):
        return []
    cells = {column: strings([""]) for column in feed.headings} | {
        str(part.column).lower(): strings([value.strip().encode(errors="replace").decode()])
        for part, value in zip(named, given, strict=True)
    }
    keys = Keys(Mapped(Batch(pa.record_batch({"position": [1]}), cells, False), feed, options), identity, id_key)
    fields = [keys.id(feed.id, purpose) for purpose in ("claims", "reverts", "adjustments")]
    fields += [keys.match_key(feed.match or feed.id)] if identity.id_takes_order else []
    return [UUID(bytes=value) for field in fields if (value := field.checked.values[0].as_py())]


def pseudonym_of(id_key: IdKey, value: str) -> str:
    return str(_pseudonyms(id_key, strings([value.encode(errors="replace").decode()]))[0].as_py())


def _pseudonyms(id_key: IdKey, text: pa.Array) -> pa.Array:
    """An empty cell stays empty. As in an ID, the leading zeros of a number don't count."""
    return each(lambda value: value and id_key.pseudonym(value))(_without_zeros(text))


def sortable(ordered: pa.Array) -> pa.Array:
    """Times or numbers as text that sorts the same way."""
    if pa.types.is_timestamp(ordered.type):
        return ordered.cast(pa.timestamp("us")).cast(pa.string())
    return _by_distinct_value(ordered, _sortable_numbers)


def _sortable_numbers(ordered: pa.Array) -> pa.Array:
    text = pc.ascii_lpad(pc.abs(ordered).cast(pa.string()), _SEQUENCE_WIDTH, "0")
    if (negative := pc.less(ordered, 0)).true_count:  # a minus sorts before any digit
        return pc.if_else(negative, join("-", translated(text, _COUNTING_DOWN)), text)
    return text


def _as_text(part: Typed) -> Value:
    return Value(column=part.column, default=part.default, constant=part.constant)


def _by_distinct_value(text: pa.Array, how: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return values.check_distinct(text, lambda distinct: Checked(how(distinct))).values


def _without_zeros(text: pa.Array) -> pa.Array:
    """007 is 7, as are 7.00 and, in a date, the 07 of 07/04/2025."""
    if may_hold(text, b".0"):
        text = pc.replace_substring_regex(text, r"^(\d+)\.0+$", r"\1")
    if may_hold(text, b"/"):
        text = change(text, matches(text, _SLASHED_DATE), lambda it: pc.replace_substring_regex(it, r"\b0(\d)", r"\1"))
    if not (padded := pc.starts_with(text, "0")).true_count:
        return text
    return pc.if_else(
        pc.and_(padded, pc.ascii_is_decimal(text)), pc.ascii_lpad(pc.ascii_ltrim(text, "0"), 1, "0"), text
    )


def _with_usual_fraction(text: pa.Array) -> pa.Array:
    """A Parquet file's times come with 3, 6 or 9 decimals, by their unit."""
    if not may_hold(text, b":"):
        return text
    return change(text, matches(text, _ISO_TIME), _in_microseconds)


def _in_microseconds(text: pa.Array) -> pa.Array:
    for pattern, replacement in (
        (r"\.0+(Z?)$", r"\1"),
        (r"(\.\d{3})(Z?)$", r"\1000\2"),
        (r"(\.\d{6})000(Z?)$", r"\1\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _joined(*parts: pa.Array | str) -> list[bytes]:
    return join(*parts, separator=_SEPARATOR).view(pa.binary()).to_pylist()


def _column(pieces: list[bytes], size: int) -> pa.Array:
    data = b"".join(pieces)
    return pa.Array.from_buffers(pa.binary(size), len(data) // size, [None, pa.py_buffer(data)])
