"""How a feed file says that its files are laid out."""

import codecs
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, PlainValidator, StringConstraints, Tag, model_validator

from hippo.model import MONEY
from hippo.sources.feed_values import Heading, Part, or_one
from hippo.sources.formats import FORMATS

if TYPE_CHECKING:
    FormatName = str
    AmountName = str
else:
    FormatName = Literal[tuple(FORMATS)]
    AmountName = Literal[(*MONEY, "quantity")]


def span_of(place: int | str) -> slice:
    """Of `14-23`, or of one position."""
    first, _, last = str(place).partition("-")
    return slice(int(first) - 1, int(last or first))


def _place(given: Any) -> int | str:
    found = re.fullmatch(r"([0-9]{1,6})(?: *[-\u2013] *([0-9]{1,6}))?", str(given).strip())
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
        raise ValueError("give a number from 1, or a first and a last position such as 14-23")
    return f"{int(found[1])}-{int(found[2])}" if found[2] else int(found[1])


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


def _control_file(name: str) -> str:
    if not re.fullmatch(r"[^{}/]+", re.sub(r"\{(stem|name)\}", "", name)):
        raise ValueError('give the name of a file beside the data, such as "{stem}.ctl" or "{name}.ok"')
    return name


Place = Annotated[Any, PlainValidator(_place, json_schema_input_type=str)]
Headings = Annotated[list[Heading], or_one(Heading)]
Columns = Annotated[
    Annotated[list[Heading], Field(min_length=1), Tag("[names]")] | Annotated[dict[Heading, Place], Tag("[positions]")],
    Discriminator(lambda given: "[positions]" if isinstance(given, dict) else "[names]"),
]


class Trailer(Part):
    starts_with: Heading | None = Field(
        default=None, description="The text with which the last row begins, such as TRL."
    )
    file: Annotated[Heading, AfterValidator(_control_file)] | None = Field(
        default=None,
        description='A control file whose last line is the trailer, such as "{stem}.ctl". It lies beside each data '
        "file, in the folder or the zip, and has up to 64 KiB. For march.csv.gz, {stem} is march and {name} is the "
        "whole name. Hippo retains it with the data file. A run notes a control file whose data file is absent.",
    )
    count_field: Place | None = Field(
        default=None,
        description="The trailer's field that counts the records, numbered from 1. In fixed-width text, its "
        "positions, such as 4-12.",
    )
    extra_rows: int = Field(
        default=0, ge=0, description="How many other rows that count includes: 2 for the header and the trailer."
    )
    amount_field: Place | None = Field(default=None, description="The trailer's field, or positions, with a total.")
    amount_of: AmountName = Field(
        default="price", description="The field that the total adds up. The total is written like that field."
    )

    @property
    def places(self) -> list[int | str]:
        return [place for place in (self.count_field, self.amount_field) if place]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.starts_with and not self.file:
            raise ValueError("give starts_with, or the control file")
        if self.amount_of != "price" and not self.amount_field:
            raise ValueError("give amount_field beside amount_of")
        return self


class FeedLayout(Part):
    format: FormatName | None = Field(
        default=None, description="Without it, each file's suffix decides, and an unknown one means delimited."
    )
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = Field(
        default=None, description="One character, or tab. Commas, semicolons, tabs and pipes are found without it."
    )
    quoting: Literal["double", "backslash", "none"] = Field(
        default="double",
        description='How a quote inside a quoted cell is written: "" is double, and Spark\'s \\" is backslash. Use '
        "none if cells are never quoted but may hold a quote.",
    )
    encoding: Annotated[str, AfterValidator(_encoding)] | None = Field(
        default=None,
        description="Any that Python knows, such as cp1252. UTF-8 unless given. A byte order mark overrides it.",
    )
    sheet: Heading | None = Field(default=None, description="The sheet to read, if a workbook has several tables.")
    skip_rows: int = Field(
        default=0,
        ge=0,
        le=10_000,
        description="How many lines to skip at the top. A plain title above a header is skipped without it.",
    )
    columns: Columns | None = Field(
        default=None,
        description="For a file with no header, a name for every field, in order. For format fixed, each name's "
        "positions, such as {CLAIM: 1-13}. They count characters from 1, or bytes with encoding: latin-1.",
    )
    trimmed_lines: bool = Field(
        default=False, description="Fixed-width lines may differ in length, because trailing spaces were dropped."
    )
    aliases: dict[Heading, Headings] = Field(
        default={},
        description="Other names that a column has in some files, such as {COPAY: [CO_PAY]}. If a file has both, the "
        "mapped name counts.",
    )
    optional_columns: Headings = Field(default=[], description="Columns that count as empty in a file that lacks them.")
    empty_values: Annotated[list[Annotated[str, StringConstraints(strip_whitespace=True)]], or_one(str)] = Field(
        default=[], description="What the files write for an empty cell, such as NULL. Case-sensitive."
    )
    trailer: Trailer | None = Field(
        default=None, description="A last row or a control file that proves a file is complete."
    )

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        is_fixed, trailer = self.format == "fixed", self.trailer
        if is_fixed and not isinstance(self.columns, dict):
            raise ValueError("format: give the columns with their positions too, such as {CLAIM: 1-13, NPI: 14-23}")
        if not is_fixed and (isinstance(self.columns, dict) or self.trimmed_lines):
            raise ValueError(f"{'trimmed_lines' if self.trimmed_lines else 'columns'}: positions need format: fixed")
        if self.format in ("parquet", "json") and self.columns:
            raise ValueError(f"columns: a {self.format} file has its own column names. Remove this key")
        if trailer and not trailer.file:
            if self.format in ("parquet", "json"):
                raise ValueError(f"trailer: a {self.format} file has no trailer row. Name a control file")
            if any(isinstance(place, str) != is_fixed for place in trailer.places):
                wanted = "first and last positions, such as 4-12" if is_fixed else "numbers, not positions"
                raise ValueError(f"trailer: give its fields as {wanted}")
        return self

    def check_names(self, mapped: Collection[str]) -> None:
        """Check that the layout and the mapping name the same columns. `mapped` is in lower case."""
        for key in ("aliases", "optional_columns"):
            if unknown := next((name for name in getattr(self, key) if name.lower() not in mapped), None):
                raise ValueError(f"{key}: {unknown} is not mapped to anything")
        spellings = [*mapped, *(alias.lower() for aliases in self.aliases.values() for alias in aliases)]
        names = [name.lower() for name in self.columns or ()]
        for key, listed in (("aliases", spellings), ("columns", names)):
            if twice := next((name for name in spellings if listed.count(name) > 1), None):
                raise ValueError(f"{key}: {twice.upper()} would stand for two columns")
        required = set(mapped) - set(map(str.lower, self.optional_columns))
        if not required:
            raise ValueError("optional_columns: at least one column must be in every file")
        if names and (absent := sorted(required - set(names))):
            raise ValueError(f"columns: add {', '.join(absent).upper()}, or correct where it is mapped")
