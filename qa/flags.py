"""What a check raises: a flag, and the segments of the table where it applies."""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

Severity = Literal["flag", "fail"]

FAILURES = {
    *("missing_table", "empty_table", "missing_column", "unreadable_table", "broken_check"),
    *("unaccounted", "export_mismatch"),
}
AGAINST_THE_BASELINE = {"drift", "rate_shift", "payer_missing", "schema_changed"}
BUILT_IN = {
    *FAILURES,
    *AGAINST_THE_BASELINE,
    *("no_rate_share", "non_outlier_share", "network_without_rates", "invalid_score", "non_finite_rate"),
    *("invalid_rate", "duplicate_key", "outside_filter", "row_count_changed", "network_missing"),
    *("invalid_share", "conflict_share", "orphan_share", "out_of_scope_share"),
    *("reversal_rate_rise", "price_outlier_share"),
}


class Segment(BaseModel):
    """A payer, network, column or other part of a table, and what was found there."""

    name: str
    finding: str
    # What tells this segment from others at every checkpoint, even one whose table has no names.
    place: dict[str, str | None] = {}
    aliases: list[str] = []  # what else a waiver may call it, such as its ID or its payer
    waived: str | None = None

    def __str__(self) -> str:
        return f"{self.name}: {self.finding}"


class Flag(BaseModel):
    code: str
    message: str
    severity: Severity = "flag"
    segments: list[Segment] = []  # the worst first
    query: str | None = None  # selects the rows behind the flag, on the checked table's engine
    waived: str | None = None  # the reason, where waivers cover the whole flag

    @model_validator(mode="before")
    @classmethod
    def _severity_of_the_code(cls, fields: Any) -> Any:
        failure = isinstance(fields, dict) and fields.get("code") in FAILURES
        return {"severity": "fail", **fields} if failure else fields

    @property
    def is_built_in(self) -> bool:
        return self.code in BUILT_IN

    @property
    def waivers(self) -> list[str]:
        if self.waived:
            return [f"Waived: {self.waived}"]
        return [f"Waived for {segment.name}: {segment.waived}" for segment in self.segments if segment.waived]
