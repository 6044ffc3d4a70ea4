"""What a check finds. A `Result` is stored as `<checkpoint>_result.json`, and those files are the history."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from qa.flags import Flag, Segment, Severity

Status = Literal["pass", "flagged", "failed"]
Row = dict[str, Any]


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
        return worst("failed" if flag.severity == "fail" else "flagged" for flag in self.flags if not flag.waived)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def flag(
        self,
        code: str,
        message: str,
        segments: Sequence[Segment] = (),
        query: str | None = None,
        severity: Severity | None = None,
    ) -> None:
        flag = Flag(code=code, message=message, segments=list(segments), query=query)
        flag.severity = severity or flag.severity
        self.flags.append(flag)


def worst(statuses: Iterable[Status]) -> Status:
    order: list[Status] = ["pass", "flagged", "failed"]
    return max(statuses, key=order.index, default=order[0])


def column(name: str, kind: Any, title: str | None = None, shown: bool = True) -> Column:
    return Column(name=name, title=title or name.replace("_", " ").capitalize(), kind=kind, shown=shown)
