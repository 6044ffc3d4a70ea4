"""How a partner's columns become claims and reverts: the part of a feed file that decides a reading."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from hippo.sources.feed_layout import FeedLayout
from hippo.sources.feed_values import Amount, Code, DecimalMark, Heading, Moment, Part, Value, or_its_column, or_one

DEFAULT_FEED = "default"
KEY_SEPARATOR = "\x1f"
WHOLE_WITH_POINT = r"[0-9]+\.0"


def event_id(feed: str, kind: str, values: Sequence[str]) -> UUID:
    """The ID of a feed's event. `kind` is claims or reverts, and `values` are those of its `id` columns."""
    parts = (part[:-2] if re.fullmatch(WHOLE_WITH_POINT, part) else part for part in map(str.strip, values))
    text = KEY_SEPARATOR.join([feed, kind, *parts])
    return UUID(bytes=hashlib.sha256(text.encode(errors="replace")).digest()[:16])


def _name(name: str) -> str:
    if name == DEFAULT_FEED:
        raise ValueError(f"{DEFAULT_FEED} is the feed of the files with the standard columns. Choose another name")
    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("use up to 63 lower-case letters, digits, hyphens and underscores")
    return name


AnyValue = Annotated[Value, or_its_column(Value)]
Key = Annotated[list[AnyValue], Field(min_length=1), or_one(AnyValue)]
Statuses = Annotated[list[Annotated[str, StringConstraints(strip_whitespace=True)]], or_one(str)]


class Fields(Part):
    npi: Annotated[Code, or_its_column(Code)]
    ndc: Annotated[Code, or_its_column(Code)]
    price: Annotated[Amount, or_its_column(Amount)]
    quantity: Annotated[Amount, or_its_column(Amount)]
    timestamp: Annotated[Moment, or_its_column(Moment)]


class Status(Part):
    column: Heading
    paid: Statuses = Field(default=[], description="The values that mean a paid claim, in any case.")
    reversal: Statuses = Field(default=[], description="The values that mean a reversal.")
    ignore: Statuses = Field(default=[], description="The values of rows that are only counted, such as rejections.")

    @model_validator(mode="after")
    def _lists_each_value_once(self) -> Self:
        values = [value.lower() for value in self.paid + self.reversal + self.ignore]
        if not self.paid and not self.reversal:
            raise ValueError("list the values that mean paid")
        if twice := next((value for value in values if values.count(value) > 1), None):
            raise ValueError(f"{twice.upper()} is listed twice")
        return self


class Reversals(Part):
    claim_id: Key | None = Field(default=None, description="The columns that hold the original's `id`.")
    match: Key | None = Field(default=None, description="The columns that a paid row and its reversal share.")
    order: Annotated[Moment, or_its_column(Moment)] | None = Field(
        default=None, description="When the row was processed."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.claim_id and self.match:
            raise ValueError("give claim_id or match, not both")
        return self


class Feed(FeedLayout):
    name: Annotated[str, AfterValidator(_name)] = Field(description="Permanent, since it is part of each ID.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark.")
    id: Key = Field(description="The columns that identify a row.")
    fields: Fields
    keep: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,62}$")], AnyValue] = Field(
        default={}, max_length=50, description="Further columns, by the name they get in analytics.claims.attributes."
    )
    status: Status | Literal["negative_price"] | None = Field(
        default=None, description="Without it, every row is paid."
    )
    reversals: Reversals = Field(
        default=Reversals(), description="Without claim_id or match, one repeats its claim's `id`."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.reversals != Reversals() and not self.status:
            raise ValueError("reversals: give a status too, which says which rows are reversals")
        if self.reversals.claim_id and len(self.reversals.claim_id) != len(self.id):
            raise ValueError(f"reversals.claim_id: give as many columns as id has ({len(self.id)})")
        if not any(part.columns for part in self.id):
            raise ValueError("id: name at least one column")
        if self.trailer and not getattr(self.fields, self.trailer.amount_of, None):
            raise ValueError(f"trailer.amount_of: give {self.trailer.amount_of} under fields too")
        self.check_names(self.headings)
        return self

    def values(self) -> Iterator[tuple[str, Value]]:
        """Each mapped value, with the field that it goes into."""
        yield from (("id", part) for part in self.id)
        yield from self.fields
        yield from ((f"keep.{name}", value) for name, value in self.keep.items())
        if isinstance(self.status, Status):
            yield "status", Value(column=self.status.column)
        yield from (("claim_id", part) for part in self.reversals.claim_id or ())
        yield from (("match", part) for part in self.reversals.match or ())
        if self.reversals.order:
            yield "order", self.reversals.order

    @property
    def headings(self) -> dict[str, str]:
        """Each mapped column, by its lower-case name."""
        return {column.lower(): column for _, value in self.values() for column in value.columns}

    @property
    def decimal_commas(self) -> frozenset[str]:
        amounts = (self.fields.price, self.fields.quantity)
        return frozenset(name.lower() for it in amounts if (it.decimal or self.decimal) == "," for name in it.columns)
