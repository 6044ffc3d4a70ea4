"""How a feed file says where one value is, and how it is written."""

import zoneinfo
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from hippo.sources.time_formats import EXCEL_DAYS, pattern_of

Heading = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
DecimalMark = Literal[".", ","]


def or_its_column(model: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: {"column": given} if isinstance(given, str) else given, model | str)


def or_one(item: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: given if isinstance(given, list) else [given], list[item] | item)


def _time_zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("no such time zone. Give one such as America/Chicago") from None


def _time_format(format: str) -> str:
    if format != EXCEL_DAYS:
        pattern_of(format)
    return format


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Value(Part):
    column: Heading | None = Field(default=None, description="The column's name, in any case.")
    default: str | None = Field(
        default=None, description="A value for empty cells, written as the file would write it. #N/A is not empty."
    )
    constant: str | None = Field(default=None, description="One value for every row, in place of a column.")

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
    pad: bool = Field(
        default=False,
        description="Restore dropped leading zeros. Don't use it for NDCs in their 10-digit form, whose missing "
        "zero may belong further in.",
    )


class Amount(Value):
    sum: list[Heading] = Field(
        default=[],
        max_length=8,
        description="Up to 8 columns to add, in place of one column. An empty cell makes the row invalid, unless "
        "you set default: 0.",
    )
    implied_decimals: int = Field(default=0, ge=0, le=9, description="With 2, 1250 is 12.50, and 12.50 is invalid.")
    overpunch: bool = Field(default=False, description="The last character is a digit and the sign: 650} is -6500.")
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
        default=None,
        description='Needed for any date that is not ISO 8601, such as "%m/%d/%Y". It takes strptime\'s %Y %y %m %b '
        "%B %d %H %I %p %M %S %f %z. ISO dates and date cells are still read. The value excel reads serial dates such "
        "as 45717, counted from 1900.",
    )
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = Field(
        default=None,
        description="The zone of times that have no offset, such as America/Chicago. UTC unless given. It never "
        "changes a claim's date. An hour that the clocks repeat is taken as its first.",
    )
