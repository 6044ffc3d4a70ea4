"""What a check finds. A `Result` is stored as `<checkpoint>_result.json`, and those files are the history."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from qa.config import CHECKPOINTS
from qa.flags import Flag, Segment, Severity
from qa.shape import Shape

Status = Literal["pass", "flagged", "failed"]
Row = dict[str, Any]


class Column(BaseModel):
    name: str
    title: str
    # `key` columns name a row's segment. `change` and `ratio` occur only in results that 0.3.0 stored.
    kind: Literal["key", "text", "rows", "distinct", "number", "decimal", "share", "change", "ratio"]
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
    # Where its tables are: one of the two.
    parquet_dir: str | None = None
    db_conn_name: str | None = None


class Result(BaseModel):
    checkpoint: str
    like: str | None = None
    description: str = ""
    same_rows: bool = True
    same_rates: bool = True
    required: list[str] = list(CHECKPOINTS)  # the checkpoints that its build needs
    checked_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    header: dict[str, str] = {}
    row_count: int | None = None
    flags: list[Flag] = []
    notes: list[str] = []
    events: list[str] = []  # those of the notes that describe an ordinary change, such as a new payer
    rules: list[str] = []
    coverage: dict[str, int | None] = {}
    sections: list[Section] = []
    build: Build | None = None
    baseline: Build | None = None
    first_build: bool = False  # it was run with `--baseline none`
    no_baseline: str | None = None  # why it wasn't compared, although it should have been
    previous: Build | None = None  # the build that was checked before it, released or not
    unchanged: bool = False  # it has the rows and rates of its baseline
    compared_stage: str | None = None  # the attempt of the stage before that its sample was compared with
    table: Shape | None = None
    non_outlier_score: int = 4

    @property
    def stage(self) -> str:
        """Which of the five checkpoints this is, or is like. Otherwise its own name."""
        return self.like or self.checkpoint

    @property
    def month(self) -> str:
        return self.build.sub_version if self.build else ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        return worst("failed" if flag.severity == "fail" else "flagged" for flag in self.flags if not flag.waived)

    def event(self, text: str) -> None:
        self.notes.append(text)
        self.events.append(text)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def flag(
        self,
        code: str,
        message: str,
        segments: Sequence[Segment] = (),
        query: str | None = None,
        severity: Severity | None = None,
        rows: int | None = None,
    ) -> None:
        flag = Flag(code=code, message=message, segments=list(segments), query=query, rows=rows)
        flag.severity = severity or flag.severity
        self.flags.append(flag)


def in_stage_order(results: Iterable[Result]) -> dict[str, Result]:
    """A team's own checkpoint follows the one that it is like, or else all five."""

    def place(result: Result) -> tuple[int, bool, str]:
        stage = CHECKPOINTS.index(result.stage) if result.stage in CHECKPOINTS else len(CHECKPOINTS)
        return stage, result.checkpoint != result.stage, result.checkpoint

    return {result.checkpoint: result for result in sorted(results, key=place)}


def worst(statuses: Iterable[Status]) -> Status:
    order: list[Status] = ["pass", "flagged", "failed"]
    return max(statuses, key=order.index, default=order[0])


def column(name: str, kind: Any, title: str | None = None, shown: bool = True) -> Column:
    return Column(name=name, title=title or name.replace("_", " ").capitalize(), kind=kind, shown=shown)
