"""A partner's rows as claims and reverts. Its feed says where each field is, and the contract's rules validate it."""

import json
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from hippo.model import MONEY, OPTIONAL_FIELDS
from hippo.sources.columns import change, each, join, may_hold, only
from hippo.sources.feed_netting import Status
from hippo.sources.feed_values import Amount, Moment, Value
from hippo.sources.id_key import IdKey
from hippo.sources.rules import Rules
from hippo.sources.validation import numbers, times, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.keys import Keys, sortable
from hippo.sources.validation.mapped import Mapped
from hippo.sources.validation.records import Batch, Field, Validated, not_objects

_LONGEST_PARTNER_ID = 200
Columns = dict[str, pa.Array]


def validate_feed(batch: Batch, rules: Rules, id_key: IdKey) -> list[Validated]:
    """The paid rows, the reversals, the adjustments and the ignored rows, as far as there are any."""
    rows = Rows(batch, rules, id_key)
    masks = rows.unpaid()
    paid = pa.repeat(True, len(batch.places))
    for mask in masks.values():
        paid = pc.and_not(paid, mask)
    found = {"paid": paid} | masks
    return [Rows(batch.filter(mask), rules, id_key).read(action) for action, mask in found.items() if mask.true_count]


class Rows:
    def __init__(self, batch: Batch, rules: Rules, id_key: IdKey) -> None:
        self.batch, self.identity, self.feed = batch, rules.identity, rules.identity.feed
        self.mapped = Mapped(batch, self.feed, rules.contract.reading)
        self.keys = Keys(self.mapped, self.identity, id_key)

    def unpaid(self) -> dict[str, pa.Array]:
        """Which rows are reversals, adjustments, negative or ignored."""
        status, fields = self.feed.status, self.feed.fields
        if isinstance(status, Status):
            listed = {"reversal": status.reversal, "adjustment": status.adjustment, "ignored": status.ignore}
            return {action: self.mapped.has_status(codes) for action, codes in listed.items() if codes}
        if not status:
            return {}
        price, quantity = (numbers.sign(self.mapped.exact(amount)) for amount in (fields.price, fields.quantity))
        # A free claim's reversal shows only in its quantity.
        negative = pc.less(pc.if_else(pc.equal(price, 0), quantity, price), 0).fill_null(False)
        return {"negative" if self.identity.by_value else "reversal": negative}

    def read(self, action: str) -> Validated:
        if action == "ignored":
            return Validated("ignored", self.batch.places, {}, self._reconciled(self._optional_fields()))
        return self._claims() if action == "paid" else self._reverts(action)

    def _claims(self) -> Validated:
        feed, netting = self.feed, self.identity.netting
        order, sequence = self.keys.order() if netting else ({}, None)
        if netting == "same_id":  # the column may date only the reversals
            order = {
                name: self._or_empty(field, part) for (name, field), part in zip(order.items(), feed.order, strict=True)
            }
        fields = {"id": self._id("claims", order, sequence)}
        if isinstance(feed.status, Status):
            # First, since a row of an unknown kind may well lack what a paid one has.
            known = Checked(self.mapped.status).refuse(
                pc.invert(self.mapped.has_status(feed.status.paid)), "unknown_status"
            )
            fields = {"status": self.mapped.status_field(known)} | fields
        optional = self._optional_fields()
        fields |= {name: self.mapped.field(name, value) for name, value in feed.fields if name not in optional}
        kept = {name: self.keys.kept(part) for name, part in sorted(feed.keep.items())}
        fields |= optional | {f"keep.{name}": field for name, field in kept.items()}
        if netting:
            fields |= {"match": self.keys.match_key(feed.match or feed.id), **order}
        columns = {name: field.checked.values for name, field in fields.items()}
        if netting:
            columns |= self._netted(columns, order, sequence)
        if kept:
            columns["attributes"] = _json_objects({name: field.checked.values for name, field in kept.items()})
        return self._validated("claims", fields, columns | self._reconciled(fields))

    def _reverts(self, action: str) -> Validated:
        feed, netting = self.feed, self.identity.netting
        order, sequence = self.keys.order()
        fields = {"id": self._id("adjustments" if action == "adjustment" else "reverts", order, sequence)}
        if netting:
            fields["match"] = self.keys.match_key(feed.match or feed.id)
        else:
            fields["claim_id"] = self.keys.id(feed.reversals.claim_id or feed.id, "claims")
        fields |= order
        if (moment := _first_time(order)) is None:
            fields["timestamp"] = self.mapped.field("timestamp", feed.fields.timestamp)
            moment = fields["timestamp"].checked.values
        optional = self._optional_fields()
        if action != "reversal":  # a reversal cancels its claim even where its own amounts can't be read
            fields |= {"price": self._money(feed.fields.price)} | optional
        columns = {name: field.checked.values for name, field in (fields | optional).items()}
        columns |= {"timestamp": moment, "action": pa.repeat(action, len(moment))}
        if netting:
            columns |= self._netted(columns, order, sequence)
        columns |= self._reconciled(fields | optional)
        if action == "reversal":
            columns |= _negative({name: columns[name] for name in MONEY if name in columns})
        if not self.identity.by_value:  # contract 2 stored fewer fields, and the digests in its journal depend on that
            unread = {"claim_date", "ordered_at", *([] if netting else ["price"])}
            columns = {name: column for name, column in columns.items() if name not in unread}
        return self._validated("reverts", fields, columns)

    def _id(self, purpose: str, order: dict[str, Field], sequence: pa.Array | None) -> Field:
        if not self.identity.id_takes_order:
            return self.keys.id(self.feed.id, purpose)
        return self.keys.id(self.feed.id, purpose, sortable(_first_time(order)) if sequence is None else sequence)

    def _netted(self, columns: Columns, order: dict[str, Field], sequence: pa.Array | None) -> Columns:
        """Without an `order`, rows are taken by their `timestamp`."""
        netting = pa.repeat(self.identity.netting, len(self.batch.places))
        ordered = {"ordered_at": _first_time(order) if order else columns["timestamp"], "sequence": sequence}
        return {"match_key": columns["match"], "netting": netting} | {
            name: column for name, column in ordered.items() if column is not None
        }

    def _optional_fields(self) -> dict[str, Field]:
        fields, readers = {}, dict[str, Callable[..., Field]](money=self._money, date=self._date)
        for name, type_name, _ in OPTIONAL_FIELDS:
            if value := getattr(self.feed.fields, name):
                fields[name] = self._or_empty(readers.get(type_name, self._other)(value), value)
        return fields

    def _reconciled(self, fields: dict[str, Field]) -> Columns:
        """The row's amounts and dates, also where they or the row are invalid, as far as they can be read."""
        feed, price = self.feed, fields.get("price")
        if not price or price.checked.reasons is not None:
            price = self._money(feed.fields.price)
        columns = {name: fields[name].checked.values for name, *_ in OPTIONAL_FIELDS if name in fields}
        columns["price"] = price.checked.values
        if not self.identity.by_value:
            moments = self.mapped.field("timestamp", feed.fields.timestamp).checked.values
            return columns | {"claim_date": times.days_in_utc(moments)}
        if "paid_date" not in columns and (time := next((part for part in feed.order if not part.number), None)):
            columns["paid_date"] = self._day_of(time, fields.get("order") if time is feed.order[0] else None)
        return columns | {"claim_date": self._day_of(feed.fields.timestamp, fields.get("timestamp"))}

    def _money(self, amount: Amount) -> Field:
        return self.mapped.as_field(amount, numbers.signed(self.mapped.exact(amount)))

    def _date(self, moment: Moment) -> Field:
        def check(text: pa.Array) -> Checked:
            checked = values.check_times(text, self.mapped.options, moment.format, moment.timezone)
            days = times.days_as_written(text, self.mapped.options, moment.format)
            return checked._replace(values=only(checked.values.is_valid(), days))

        (text,) = self.mapped.texts(moment)
        return self.mapped.as_field(moment, values.check_distinct(text, check))

    def _day_of(self, moment: Moment, read: Field | None) -> pa.Array:
        """Where the moments are read already and were not shifted to UTC, their days are those that were written."""
        (text,) = self.mapped.texts(moment)
        if read and not (moment.timezone or "%z" in (moment.format or "") or times.may_have_offset(text)):
            return times.days_in_utc(read.checked.values)
        return self._date(moment).checked.values

    def _other(self, value: Value) -> Field:
        return self.mapped.field("optional", value)

    def _or_empty(self, field: Field, value: Value) -> Field:
        """Null, and not invalid, where all its cells are empty."""
        filled = pc.not_equal(join(*self.mapped.texts(value)), "")
        reasons = None if field.checked.reasons is None else only(filled, field.checked.reasons)
        if reasons is not None and reasons.null_count == len(reasons):
            reasons = None
        return field._replace(
            checked=field.checked._replace(values=only(filled, field.checked.values), reasons=reasons)
        )

    def _validated(self, kind: str, fields: dict[str, Field], columns: Columns) -> Validated:
        shown = join(*(text for part in self.feed.id for text in self.mapped.texts(part)), separator="|")
        if may_hold(shown, b"\0"):
            shown = pc.replace_substring(shown, "\0", "\ufffd")
        too_long = pc.greater(pc.binary_length(shown), _LONGEST_PARTNER_ID)
        shown = change(shown, too_long, lambda long: pc.utf8_slice_codeunits(long, 0, _LONGEST_PARTNER_ID))
        partner_id = only(pc.not_equal(shown, ""), shown)
        return Validated(kind, self.batch.places, fields, columns | {"partner_id": partner_id}, not_objects(self.batch))


def _first_time(order: dict[str, Field]) -> pa.Array | None:
    return next((it.checked.values for it in order.values() if pa.types.is_timestamp(it.checked.values.type)), None)


def _negative(amounts: Columns) -> Columns:
    """Some partners write a reversal's amounts with a minus, and others as its claim's. The price shows which."""
    unsigned = only(pc.not_equal(amounts["price"], 0).fill_null(False), pc.greater(amounts["price"], 0))
    return {
        name: pc.if_else(pc.coalesce(unsigned, pc.greater(amount, 0)), pc.negate(amount), amount)
        for name, amount in amounts.items()
    }


def _json_objects(columns: Columns) -> pa.Array:
    """An empty cell is null. The text is PostgreSQL's own for jsonb, so that it equals that of a stored record."""
    members = []
    for name, text in sorted(columns.items(), key=lambda member: (len(member[0]), member[0])):
        special = pc.match_substring_regex(text, r'["\\\x00-\x1f]')
        escaped = change(text, special, each(lambda value: json.dumps(value, ensure_ascii=False)[1:-1]))
        members.append(pc.if_else(pc.equal(text, ""), f'"{name}": null', join(f'"{name}": "', escaped, '"')))
    return join("{", join(*members, separator=", "), "}")
