"""What a check finds. A `Result` is stored as `<checkpoint>_result.json`, and those files are the history."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from hippo.pages.formats import percent

Status = Literal["pass", "flagged", "failed"]
Row = dict[str, Any]

_FAILURES = {"missing_table", "empty_table", "missing_column", "unreadable_table", "unaccounted", "export_mismatch"}
_MOST_NAMED = 10


class Flag(BaseModel):
    code: str
    message: str


class Column(BaseModel):
    name: str
    title: str
    # A row's keys name its segment. Figures of `rows` and `distinct` are compared with the baseline.
    kind: Literal["key", "text", "rows", "distinct", "number", "decimal", "share", "change"]
    shown: bool = True


class Section(BaseModel):
    """One table of a report. A figure that couldn't be computed is None."""

    name: str
    title: str
    description: str = ""
    columns: list[Column]
    rows: list[Row]
    total: Row | None = None
    shown: bool = True
    # A row may stand for one fill, so the rows go into the report's files and never to an orchestrator.
    private: bool = False


class Build(BaseModel):
    build_id: str
    schema_name: str
    version: str
    sub_version: str
    provider_types: list[str]
    filter_payer_ids: list[str]
    folder: str


class Result(BaseModel):
    checkpoint: str
    checked_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    header: dict[str, str] = {}
    row_count: int | None = None
    flags: list[Flag] = []
    notes: list[str] = []
    rules: list[str] = []
    coverage: dict[str, int | None] = {}
    sections: list[Section] = []
    build: Build | None = None
    baseline: Build | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        return worst("failed" if flag.code in _FAILURES else "flagged" for flag in self.flags)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def flag(self, code: str, message: str) -> None:
        self.flags.append(Flag(code=code, message=message))


def worst(statuses: Iterable[Status]) -> Status:
    order: list[Status] = ["pass", "flagged", "failed"]
    return max(statuses, key=order.index, default=order[0])


def column(name: str, kind: Any, title: str | None = None, shown: bool = True) -> Column:
    return Column(name=name, title=title or name.replace("_", " ").capitalize(), kind=kind, shown=shown)


def share(part: int | None, whole: int | None) -> float | None:
    """For display. Thresholds are compared on the counts."""
    return part / whole if part is not None and whole else None


def label(segment: object) -> str:
    return "(null)" if segment is None else str(segment) or "(empty)"


def listed(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    rest = f"; and {len(names) - most:,} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def portion(part: int, whole: int, noun: str = "row") -> str:
    return f"{part:,} of {counted(whole, noun)} ({percent(share(part, whole))})"
