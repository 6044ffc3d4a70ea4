"""A partner's rows as claims and reverts. Its feed says where each field is; the contract's rules judge it."""

import hashlib
import json

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from hippo.sources.columns import change, each, join, may_hold, only
from hippo.sources.contract import Reading
from hippo.sources.feed import KEY_SEPARATOR, Feed, Status
from hippo.sources.feed_values import Value
from hippo.sources.validation import numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.mapped import Mapped
from hippo.sources.validation.records import Batch, Field, Judged, not_objects

_LONGEST_PARTNER_ID = 200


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


class Rows:
    def __init__(self, batch: Batch, feed: Feed, reading: Reading) -> None:
        self.batch, self.feed, self.reading = batch, feed, reading
        self.mapped = Mapped(batch, feed, reading)

    def reversed_and_ignored(self) -> tuple[pa.Array, pa.Array]:
        feed = self.feed
        if isinstance(feed.status, Status):
            return self.mapped.has_status(feed.status.reversal), self.mapped.has_status(feed.status.ignore)
        price, quantity = (
            numbers.sign(self.mapped.exact(amount)) for amount in (feed.fields.price, feed.fields.quantity)
        )
        # A free claim's reversal shows only in its quantity.
        negative = pc.less(pc.if_else(pc.equal(price, 0), quantity, price), 0).fill_null(False)
        return negative, pa.repeat(False, len(negative))

    def claims(self) -> Judged:
        feed, match = self.feed, self.feed.reversals.match
        fields = {"id": self._key(feed.id, "claims")}
        if isinstance(feed.status, Status):
            # First, since a row of an unknown kind may well lack what a paid one has.
            known = Checked(self.mapped.status).refuse(
                pc.invert(self.mapped.has_status(feed.status.paid)), "unknown_status"
            )
            fields = {"status": self.mapped.as_field(Value(column=feed.status.column), known)} | fields
        fields |= {name: self.mapped.field(name, value) for name, value in feed.fields}
        kept = {name: self.mapped.field("keep", value) for name, value in sorted(feed.keep.items())}
        fields |= {f"keep.{name}": field for name, field in kept.items()}
        if match:
            fields["match"] = self._key(match, "match")
            if feed.reversals.order:
                fields["order"] = self.mapped.field("order", feed.reversals.order)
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
        fields[dated_by] = self.mapped.field(dated_by, reversals.order or feed.fields.timestamp)
        columns = {name: field.checked.values for name, field in fields.items()}
        columns["timestamp"] = columns[dated_by]
        if reversals.match:
            amounts = numbers.amounts(Checked(pc.abs(self.mapped.exact(feed.fields.price).values)), allow_zero=True)
            columns |= {"match_key": columns["match"], "amount": amounts.values}
        return self._judged("reverts", fields, columns)

    def _judged(self, kind: str, fields: dict[str, Field], columns: dict[str, pa.Array]) -> Judged:
        shown = join(*(text for part in self.feed.id for text in self.mapped.texts(part)), separator="|")
        if may_hold(shown, b"\0"):
            shown = pc.replace_substring(shown, "\0", "\ufffd")
        too_long = pc.greater(pc.binary_length(shown), _LONGEST_PARTNER_ID)
        shown = change(shown, too_long, lambda long: pc.utf8_slice_codeunits(long, 0, _LONGEST_PARTNER_ID))
        partner_id = only(pc.not_equal(shown, ""), shown)
        return Judged(kind, self.batch.places, fields, columns | {"partner_id": partner_id}, not_objects(self.batch))

    def _key(self, parts: list[Value], purpose: str) -> Field:
        """A hash of the values. They may hold a prescription number, so an invalid key isn't shown."""
        texts = [text for part in parts for text in self.mapped.texts(part)]
        name = self.feed.name
        checked = Checked(_match_keys(name, texts) if purpose == "match" else _event_ids(name, purpose, texts))
        for part, text in reversed(list(zip(parts, texts, strict=True))):
            if may_hold(text, b"\0", KEY_SEPARATOR.encode()):
                checked = checked.refuse(pc.match_substring_regex(text, r"[\x00\x1f]"), "invalid_character")
            checked = self.mapped.if_plain(part, values.required(values.not_mangled(checked, text), text))
        return Field(checked, lambda indices: [""] * len(indices))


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
