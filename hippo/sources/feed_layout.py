"""How a feed file says that its files are laid out."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hippo.sources.feed_values import Heading, Part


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


class Trailer(Part):
    starts_with: Heading = Field(description="How the last row begins.")
    count_field: int | None = Field(default=None, ge=1, description="Which of its fields counts the records, from 1.")
    extra_rows: int = Field(default=0, ge=0, description="How many rows beside the records that count takes in.")


class FeedLayout(Part):
    format: Literal["delimited", "xlsx", "parquet", "json"] | None = Field(
        default=None, description="Else by each file's name."
    )
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = Field(default=None, description="UTF-8 unless given.")
    sheet: Heading | None = Field(default=None, description="In a workbook that has records on several.")
    skip_rows: int = Field(default=0, ge=0, le=10_000, description="Lines above the column names.")
    trailer: Trailer | None = Field(default=None, description="A last row that shows the file to be whole.")

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        if self.trailer and self.format in ("parquet", "json"):
            raise ValueError(f"trailer: a {self.format} file has none")
        return self
