"""How a partner's columns become claims and reverts: the part of a feed file that decides how its files are read."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, create_model, model_validator

from hippo.model import OPTIONAL_FIELDS
from hippo.sources.feed_layout import FeedLayout
from hippo.sources.feed_netting import AnyKept, Key, ReplaceFiles, Reversals, Status, Typed, Versions
from hippo.sources.feed_values import Amount, Code, DecimalMark, Moment, Part, Value, or_its_column

DEFAULT_FEED = "default"
WHOLE_WITH_POINT = r"[0-9]+\.0"
_KIND_OF_VALUE = {"money": Amount, "decimal": Amount, "date": Moment, "timestamp": Moment, "text": Value}


def _name(name: str) -> str:
    if name == DEFAULT_FEED:
        raise ValueError(f"{DEFAULT_FEED} is the feed of the files with the standard columns. Choose another name")
    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("use up to 63 lower-case letters, digits, hyphens and underscores")
    return name


class RequiredFields(Part):
    npi: Annotated[Code, or_its_column(Code)] = Field(description="The pharmacy's National Provider Identifier.")
    ndc: Annotated[Code, or_its_column(Code)] = Field(description="The drug's National Drug Code.")
    price: Annotated[Amount, or_its_column(Amount)] = Field(description="What the plan and the patient paid together.")
    quantity: Annotated[Amount, or_its_column(Amount)] = Field(description="The units filled.")
    timestamp: Annotated[Moment, or_its_column(Moment)] = Field(description="The day or time of the fill.")

    def __iter__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        """The fields that are mapped."""
        return ((name, value) for name, value in super().__iter__() if value is not None)


def _optional(kind: type[Value], description: str) -> Any:
    return Annotated[kind, or_its_column(kind)] | None, Field(default=None, description=description)


if TYPE_CHECKING:
    Fields = RequiredFields
else:
    Fields = create_model(
        "Fields",
        __base__=RequiredFields,
        **{field.name: _optional(_KIND_OF_VALUE[field.type], field.description) for field in OPTIONAL_FIELDS},
    )


class Feed(FeedLayout):
    name: Annotated[str, AfterValidator(_name)] = Field(
        description="The feed's name. It is part of each claim's ID, so don't change it."
    )
    decimal: DecimalMark = Field(
        default=".",
        description="The decimal mark. With a comma, 1.234,50 is 1234.50. With a point, 12,50 is invalid "
        "and 1,234 is 1234.",
    )
    id: Key = Field(description="The columns that identify a row in all of the partner's files.")
    fields: Fields = Field(description="The column that holds each field of a claim.")
    keep: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,62}$")], AnyKept] = Field(
        default={},
        max_length=50,
        description="Up to 50 more columns to store as text, under the names that they get in "
        "analytics.claims.attributes.",
    )
    status: Status | Literal["negative_price"] | None = Field(
        default=None, description="Which rows are paid, reversed, adjusted or ignored. Without it, every row is paid."
    )
    reversals: Reversals = Field(
        default=Reversals(),
        description="How a reversal finds its claim. Without claim_id or match, it has the same `id` as its claim.",
    )
    versions: Versions | None = Field(
        default=None, description="In place of `reversals`, if a later row replaces the claim's earlier one."
    )
    replace_files: ReplaceFiles | Literal["all", "none"] | None = Field(
        default=None, description="Which files replace earlier ones. Only the last of a group, by name, counts."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.reversals != Reversals() and self.versions:
            raise ValueError("versions: give versions or reversals, not both. Reversals find their claim by its match")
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

    @property
    def match(self) -> list[Typed]:
        return (self.versions or self.reversals).match or []

    @property
    def order(self) -> list[Typed]:
        return (self.versions or self.reversals).order or []

    def values(self) -> Iterator[tuple[str, Value]]:
        """Each mapped value, with the field that it goes into."""
        yield from (("id", part) for part in self.id)
        yield from self.fields
        yield from ((f"keep.{name}", value) for name, value in self.keep.items())
        if isinstance(self.status, Status):
            yield from (("status", Value(column=column)) for column in self.status.column)
        yield from (("claim_id", part) for part in self.reversals.claim_id or ())
        yield from (("match", part) for part in self.match)
        yield from (("order", part) for part in self.order)

    @property
    def headings(self) -> dict[str, str]:
        """Each mapped column, by its lower-case name."""
        return {column.lower(): column for _, value in self.values() for column in value.columns}

    @property
    def decimal_commas(self) -> frozenset[str]:
        amounts = (value for _, value in self.fields if isinstance(value, Amount))
        return frozenset(name.lower() for it in amounts if (it.decimal or self.decimal) == "," for name in it.columns)
