"""How a partner's columns become claims and reverts: the part of a feed file that decides a reading."""

import codecs
import hashlib
import re
import zoneinfo
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from hippo.sources.time_formats import pattern_of

DEFAULT_FEED = "default"
KEY_SEPARATOR = "\x1f"
WHOLE_WITH_POINT = r"[0-9]+\.0"

Heading = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
DecimalMark = Literal[".", ","]


def event_id(feed: str, kind: str, values: Sequence[str]) -> UUID:
    """The ID of a feed's event. `kind` is claims or reverts, and `values` are those of its `id` columns."""
    parts = (part[:-2] if re.fullmatch(WHOLE_WITH_POINT, part) else part for part in map(str.strip, values))
    text = KEY_SEPARATOR.join([feed, kind, *parts])
    return UUID(bytes=hashlib.sha256(text.encode(errors="replace")).digest()[:16])


def _or_its_column(model: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: {"column": given} if isinstance(given, str) else given, model | str)


def _or_one(item: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: given if isinstance(given, list) else [given], list[item] | item)


def _time_zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("no such time zone. Give one such as America/Chicago") from None


def _time_format(format: str) -> str:
    pattern_of(format)
    return format


def _encoding(name: str) -> str:
    try:
        b"\0\0\0\0".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError("no such encoding. Give one such as utf-8, cp1252 or latin-1") from None
    return codecs.lookup(name).name


def _delimiter(given: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t"}.get(given, given)
    if not re.fullmatch(r'[^\w"\r\n\0]', delimiter):
        raise ValueError('give one punctuation character, in quotes, such as "|" or "\\t"')
    return delimiter


def _name(name: str) -> str:
    if name == DEFAULT_FEED:
        raise ValueError(f"{DEFAULT_FEED} is the feed of the files with the standard columns. Choose another name")
    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("use up to 63 lower-case letters, digits, hyphens and underscores")
    return name


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Value(Part):
    column: Heading | None = Field(default=None, description="The column's name, in any case.")
    default: str | None = Field(default=None, description="For empty cells, written as the file would write it.")
    constant: str | None = Field(default=None, description="For every row, in place of a column.")

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.column else []

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.columns and self.constant is not None:
            raise ValueError("give a column or a constant, not both")
        if not self.columns and self.constant is None and self.default is None:
            raise ValueError("name its column, or give a constant")
        return self


class Code(Value):
    pad: bool = Field(default=False, description="Put back leading zeros that are gone.")


class Amount(Value):
    sum: list[Heading] = Field(default=[], max_length=8, description="Columns to add up, in place of one column.")
    implied_decimals: int = Field(default=0, ge=0, le=9, description="With 2, 1250 is 12.50.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, if not the feed's.")

    @property
    def columns(self) -> list[str]:
        return super().columns + self.sum

    @model_validator(mode="after")
    def _has_no_column_beside_the_sum(self) -> Self:
        if self.column and self.sum:
            raise ValueError("give a column or a sum, not both")
        return self


class Moment(Value):
    format: Annotated[str, AfterValidator(_time_format)] | None = Field(
        default=None, description='As for strptime, such as "%m/%d/%Y". ISO 8601 needs none.'
    )
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = Field(
        default=None, description="Of times that have no offset. UTC unless given."
    )


AnyValue = Annotated[Value, _or_its_column(Value)]
Key = Annotated[list[AnyValue], Field(min_length=1), _or_one(AnyValue)]
Statuses = Annotated[list[Annotated[str, StringConstraints(strip_whitespace=True)]], _or_one(str)]


class Fields(Part):
    npi: Annotated[Code, _or_its_column(Code)]
    ndc: Annotated[Code, _or_its_column(Code)]
    price: Annotated[Amount, _or_its_column(Amount)]
    quantity: Annotated[Amount, _or_its_column(Amount)]
    timestamp: Annotated[Moment, _or_its_column(Moment)]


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
    order: Annotated[Moment, _or_its_column(Moment)] | None = Field(
        default=None, description="When the row was processed."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.claim_id and self.match:
            raise ValueError("give claim_id or match, not both")
        return self


class Trailer(Part):
    starts_with: Heading = Field(description="How the last row begins.")
    count_field: int | None = Field(default=None, ge=1, description="Which of its fields counts the records, from 1.")
    extra_rows: int = Field(default=0, ge=0, description="How many rows beside the records that count takes in.")


class Feed(Part):
    name: Annotated[str, AfterValidator(_name)] = Field(description="Permanent, since it is part of each ID.")
    format: Literal["delimited", "xlsx", "parquet", "json"] | None = Field(
        default=None, description="Else by each file's name."
    )
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = Field(default=None, description="UTF-8 unless given.")
    sheet: Heading | None = Field(default=None, description="In a workbook that has records on several.")
    skip_rows: int = Field(default=0, ge=0, le=10_000, description="Lines above the column names.")
    trailer: Trailer | None = Field(default=None, description="A last row that shows the file to be whole.")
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
        if self.trailer and self.format in ("parquet", "json"):
            raise ValueError(f"trailer: a {self.format} file has none")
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
