"""How a feed file says which rows pay, reverse, adjust or replace a claim, and which files replace others."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from hippo.sources.feed_values import Heading, Moment, Part, or_its_column, or_one


class Typed(Moment):
    """A column that is compared by its value. A `format` makes it a time."""

    number: bool = Field(default=False, description="Read it as a number, so that 2 equals 02 and comes before 10.")

    @model_validator(mode="after")
    def _has_one_type(self) -> Self:
        if self.number and (self.format or self.timezone):
            raise ValueError("give number, or the format of a time, not both")
        return self


class Kept(Typed):
    pseudonym: bool = Field(default=False, description="Store a keyed hash in place of the value.")


AnyKept = Annotated[Kept, or_its_column(Kept)]
AnyTyped = Annotated[Typed, or_its_column(Typed)]
Key = Annotated[list[AnyTyped], Field(min_length=1), or_one(AnyTyped)]
Statuses = Annotated[list[Annotated[str, StringConstraints(strip_whitespace=True)]], or_one(str)]


class Status(Part):
    column: Annotated[list[Heading], Field(min_length=1, max_length=4), or_one(Heading)] = Field(
        description="The column. With several, a row's status is their values joined by /, such as B1/P."
    )
    paid: Statuses = Field(default=[], description="The values that mean a paid claim, in any case.")
    reversal: Statuses = Field(default=[], description="The values that mean a reversal.")
    adjustment: Statuses = Field(default=[], description="The values of rows whose signed amounts add to a claim.")
    ignore: Statuses = Field(default=[], description="The values of rows that are only counted, such as rejections.")

    @model_validator(mode="after")
    def _lists_each_value_once(self) -> Self:
        values = [value.lower() for value in self.paid + self.reversal + self.adjustment + self.ignore]
        if not self.paid and not self.reversal and not self.adjustment:
            raise ValueError("list the values that mean paid")
        if twice := next((value for value in values if values.count(value) > 1), None):
            raise ValueError(f"{twice.upper()} is listed twice")
        return self


class Reversals(Part):
    claim_id: Key | None = Field(default=None, description="The columns that hold the original's `id`.")
    match: Key | None = Field(default=None, description="The columns that a paid row and its reversal share.")
    order: Key | None = Field(default=None, description="When the row was processed: times, or numbers.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.claim_id and self.match:
            raise ValueError("give claim_id or match, not both")
        return self


class Versions(Part):
    match: Key = Field(description="The columns that all versions of a claim share.")
    order: Key = Field(description="Which version is later: times, or numbers.")


def _expression(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error.msg})") from None
    return text


class ReplaceFiles(Part):
    same: Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_expression)] = Field(
        description="A regular expression. Files form a group where it captures the same text in their names."
    )
