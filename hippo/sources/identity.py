"""What a feed's definition means for the identity of its rows."""

from dataclasses import dataclass
from functools import cached_property

from hippo.sources.feed import Feed
from hippo.sources.feed_netting import Typed
from hippo.sources.feed_values import Amount, Code, Moment, Value


@dataclass(frozen=True)
class Identity:
    feed: Feed
    by_value: bool  # false under contract 2, which compared spellings and paired reversals by order alone

    @cached_property
    def netting(self) -> str | None:
        """The rules for the rows that share a match key. None where each reversal names its claim."""
        feed = self.feed
        if not self.by_value:
            return "earliest_paid" if feed.match else None
        if feed.match:
            return "versions" if feed.versions else "match"
        return "same_id" if feed.order and not feed.reversals.claim_id else None

    @cached_property
    def id_takes_order(self) -> bool:
        """Whether `id` names a claim, so that only `order` tells its rows apart."""
        return self.netting == "same_id" or (
            self.netting == "versions" and _columns(self.feed.id) <= _columns(self.feed.match)
        )

    def type_of(self, part: Typed) -> tuple[str, Value]:
        """number, time, npi, ndc or text, and how to read it. A column that is mapped elsewhere has that type."""
        if not self.by_value:
            return "text", part
        if part.number or part.format:
            return "number" if part.number else "time", part
        for name, value in (*self.feed.fields, *(("order", it) for it in self.feed.order)):
            if not part.column or part.column.lower() not in _columns([value]):
                continue
            if isinstance(value, Amount) or (isinstance(value, Typed) and value.number):
                return "number", value
            if isinstance(value, Code | Moment):
                return name if isinstance(value, Code) else "time", value
        return "text", part

    @cached_property
    def signature(self) -> tuple[object, ...]:
        """If two definitions have the same signature, a row has the same ID and finds the same claim under both."""
        feed = self.feed
        keys = (feed.id, feed.match, feed.reversals.claim_id or [], feed.order if self.netting else [])
        return self.by_value, self.netting, *(tuple(map(self._described, key)) for key in keys)

    def _described(self, part: Typed) -> tuple[str | None, ...]:
        return part.column and part.column.lower(), part.constant, self.type_of(part)[0]


def _columns(values: list[Typed] | list[Value]) -> set[str]:
    return {column.lower() for value in values for column in value.columns}
