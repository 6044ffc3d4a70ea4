"""What a QA run tells its caller, and whether that is a failure."""

from typing import Any

from pydantic import BaseModel, Field

from hippo.alerts import Alert
from hippo.errors import DataError
from hippo.storage import Store
from qa.flags import Flag
from qa.reports.markdown import render_markdown, with_verdict
from qa.results import Result, Row, Status, worst
from qa.verdict import Answer, Verdict

_OF_THE_BUILD = (
    *("verdict", "headline", "causes", "cause_details", "missing_checkpoints", "build_notes"),
    *("build_id", "sub_version", "page_path"),
)


class Summary(BaseModel):
    checkpoint: str
    status: Status
    row_count: int | None
    flags: list[Flag]
    notes: list[str]
    report_path: str
    result_path: str
    page_path: str | None = None
    build_id: str | None = None
    baseline: str | None = None
    sub_version: str | None = None
    accepted: bool = False  # it has flags, and someone accepted them all
    # Of the whole build so far. The claims suite has none of these.
    verdict: Answer | None = None
    headline: str | None = None
    causes: list[str] = []
    cause_details: list[Row] = []
    missing_checkpoints: list[str] = []
    build_notes: list[str] = []
    # Checkpoints that finished earlier, of later stages, which this one's figures show to be at fault.
    flagged_later: dict[str, list[str]] = {}
    markdown: str = Field(default="", exclude=True, repr=False)  # the report for an orchestrator, less the verdict

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(flag.code for flag in self.flags if not flag.waived))

    @property
    def lines(self) -> list[str]:
        """For a terminal or a log: the flags, and what wasn't looked at."""
        lines = [line for flag in self.flags for line in (f"{flag.code}: {flag.message}", *flag.waivers)]
        lines += [f"{later} is now flagged: {', '.join(codes)}." for later, codes in self.flagged_later.items()]
        return lines + [
            note for note in self.notes if note.startswith(("Not compared with", "Not checked", "A waiver"))
        ]


class Outcome(BaseModel):
    summaries: list[Summary]
    strict: bool = False

    @property
    def status(self) -> Status:
        return worst(summary.status for summary in self.summaries)

    @property
    def alerts(self) -> list[Alert]:
        """Flags go by their codes, because a message may name a pharmacy and a drug."""
        verdicts = [
            (each.checkpoint, each.status, each.codes, each.report_path)
            for each in self.summaries
            if each.codes and not each.accepted
        ]
        verdicts += [
            (later, "flagged", codes, str(each.page_path))
            for each in self.summaries
            for later, codes in each.flagged_later.items()
        ]
        opening = f"{headline}.\n" if (headline := self.summaries[-1].headline) else ""
        return [
            Alert(
                kind=f"qa.{status}",
                title=f"QA of {name} {status}",
                message=f"{opening}Flags: {', '.join(codes)}.\nReport: {path}",
            )
            for name, status, codes, path in verdicts
        ]

    def flat(self) -> dict[str, Any]:
        """The `--json` object."""
        each = [summary.model_dump() for summary in self.summaries]
        if len(each) == 1:
            return each[0]
        return {
            **{name: each[-1][name] for name in _OF_THE_BUILD},
            "checkpoint": "all",
            "status": self.status,
            "row_count": each[-1]["row_count"],
            "flags": [{"checkpoint": one["checkpoint"], **flag} for one in each for flag in one["flags"]],
            "report_path": each[-1]["page_path"],
            "checkpoints": each,
        }

    def checked(self) -> "Outcome":
        """Raises if the run must fail. QA runs beside the build, so a flag fails the run only when it is strict."""
        problems = [
            f"{summary.checkpoint} {summary.status} ({', '.join(summary.codes)}): see {summary.report_path}"
            for summary in self.summaries
            if summary.status == "failed" or (self.strict and summary.status == "flagged" and not summary.accepted)
        ]
        problems += [
            f"{later} flagged ({', '.join(codes)}): see {summary.page_path}"
            for summary in self.summaries
            for later, codes in summary.flagged_later.items()
            if self.strict
        ]
        if problems:
            raise QaFailed("\n".join(filter(None, [self.summaries[-1].headline, *problems])), self)
        return self


class QaFailed(DataError):
    """The reports are written. `outcome` says where."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message, outcome)  # both, so that it can be pickled
        self.outcome, self.alerts = outcome, outcome.alerts

    def __str__(self) -> str:
        return self.args[0]

    def __repr__(self) -> str:
        return f"QaFailed({self.args[0]!r})"


def write_markdown(store: Store, folder: str, result: Result, verdict: Verdict | None) -> str:
    """Returns the report's key."""
    report, key = render_markdown(result, private_rows=True), f"{folder}/{result.checkpoint}_report.md"
    if verdict:
        report = with_verdict(report, verdict.headline, [str(cause) for cause in verdict.causes])
    store.write(key, report.encode())
    return key


def write_report(store: Store, folder: str, result: Result, verdict: Verdict | None = None) -> Summary:
    report, data = write_markdown(store, folder, result, verdict), f"{folder}/{result.checkpoint}_result.json"
    store.write(data, result.model_dump_json(indent=1).encode())
    return Summary(
        **result.model_dump(include=set(Summary.model_fields) - {"baseline"}),
        **verdict.flat() if verdict else {},
        report_path=store.url(report),
        result_path=store.url(data),
        build_id=result.build.build_id if result.build else None,
        sub_version=result.month or None,
        baseline=result.baseline.build_id if result.baseline else None,
        markdown=render_markdown(result, private_rows=False),
    )
