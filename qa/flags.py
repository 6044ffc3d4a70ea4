"""What a check raises: a flag, and the segments of the table where it applies."""

import math
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from qa.kinds import KINDS

Severity = Literal["flag", "fail"]
Place = dict[str, str | None]  # roles or columns, and their values

WHOLE_BUILD = "the whole build"

# A second check of the same fault, or a later stage's, measures it a little differently.
_FACTOR_MARGIN, _SHARE_MARGIN = math.log(1.1), 1.25


class Size(BaseModel):
    """How large a finding is."""

    factor: float | None = None  # the ratio of the rates that moved
    share: float | None = None  # of the segment's rows or rates
    of: str = ""  # what it measures, where one flag has several things to measure

    def covers_factor(self, other: "Size", stretch: float = 1) -> bool:
        """Whether the other's rates moved the same way, and no further. `stretch` widens the margin."""
        if not self.factor or not other.factor:
            return self.factor == other.factor
        own, others = math.log(self.factor), math.log(other.factor)
        return own * others >= 0 and abs(others) <= stretch * abs(own) + _FACTOR_MARGIN

    def covers(self, other: "Size") -> bool:
        within = (other.share or 0) <= (self.share or 0) * _SHARE_MARGIN
        return self.of == other.of and self.covers_factor(other) and within


class Segment(BaseModel):
    """A payer, network, column or other part of a table, and what was found there."""

    name: str
    finding: str
    # What tells this segment from others at every checkpoint, even one whose table has no names.
    place: Place = {}
    scope: Place = {}  # what else all of the affected rows have in common
    aliases: list[str] = []  # what else a waiver may call it, such as its ID or its payer
    columns: list[str] = []  # the rate columns that show it
    rows: int | None = None  # how many it affects
    estimated: bool = False  # that count comes from the sample
    size: Size | None = None
    since: str | None = None  # the sub-version that first showed it
    first_size: Size | None = None  # its size then
    waived: str | None = None

    def __str__(self) -> str:
        name = self.name.capitalize() if self.name == WHOLE_BUILD else self.name
        return f"{name}: {self.finding}" if name else self.finding

    def is_at(self, other: "Segment") -> bool:
        return self.place == other.place and (bool(self.place) or self.name == other.name)


class Flag(BaseModel):
    code: str
    message: str
    severity: Severity = "flag"
    segments: list[Segment] = []  # the worst first
    rows: int | None = None  # how many it affects, if it has no segments to say so
    query: str | None = None  # selects the rows behind the flag, on the checked table's engine
    since: str | None = None  # the sub-version that first showed it
    waived: str | None = None  # the reason, where waivers cover the whole flag

    @model_validator(mode="before")
    @classmethod
    def _severity_of_the_code(cls, fields: Any) -> Any:
        kind = KINDS.get(fields.get("code", "")) if isinstance(fields, dict) else None
        return {"severity": "fail", **fields} if kind and kind.fails else fields

    @property
    def is_change(self) -> bool:
        """Whether it comes from a comparison, so that the build must be accepted before it can be a baseline."""
        return self.code in KINDS and KINDS[self.code].change

    @property
    def findings(self) -> list[Segment]:
        """Its segments, or one nameless segment for a flag of the whole table."""
        whole = self.model_dump(include={"rows", "since", "waived"})
        return self.segments or [Segment(name="", finding=self.message.removesuffix("."), **whole)]

    @property
    def waivers(self) -> list[str]:
        if self.waived:
            return [f"Waived: {self.waived}"]
        return [f"Waived for {segment.name}: {segment.waived}" for segment in self.segments if segment.waived]
