"""One answer for a build: release it, do not release it, or its checks are incomplete."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from qa.approvals import Acceptance
from qa.causes import Cause, find_causes
from qa.config import CHECKPOINTS
from qa.results import Result, Row
from qa.wording import counted

Answer = Literal["release", "hold", "incomplete"]
VERDICT_LABELS = {"release": "release", "hold": "do not release", "incomplete": "incomplete"}


@dataclass
class Verdict:
    answer: Answer
    headline: str  # the answer and its largest cause
    causes: list[Cause]
    missing: list[str]  # the checkpoints without a result
    notes: list[str]

    @property
    def label(self) -> str:
        return VERDICT_LABELS[self.answer]

    def flat(self) -> Row:
        return {
            "verdict": self.answer,
            "headline": self.headline,
            "causes": [str(cause) for cause in self.causes],
            "cause_details": [cause.details() for cause in self.causes],
            "missing_checkpoints": self.missing,
            "build_notes": self.notes,
        }


def decide(results: Mapping[str, Result], acceptance: Acceptance | None, unfinished: Collection[str] = ()) -> Verdict:
    """`unfinished` are the checkpoints whose latest attempt is still running, or ended in an error."""
    latest = max(results.values(), key=lambda result: result.checked_at, default=None)
    required = latest.required if latest else CHECKPOINTS
    missing = [name for name in dict.fromkeys([*required, *unfinished]) if name not in results or name in unfinished]
    causes = find_causes(results, acceptance)
    notes = list(dict.fromkeys(event for result in results.values() for event in result.events))
    unaccepted = [cause for cause in causes if not cause.accepted]
    if faults := [cause for cause in unaccepted if not cause.is_unchecked]:
        more = f" (and {counted(len(faults) - 1, 'more cause')})" if faults[1:] else ""
        return Verdict("hold", f"Do not release: {faults[0].what}{more}", causes, missing, notes)
    if missing or unaccepted:
        why = f"no result yet for {', '.join(missing)}" if missing else unaccepted[0].what
        return Verdict("incomplete", f"Incomplete: {why}", causes, missing, notes)
    return Verdict("release", f"Release: {_why_released(results, causes)}", causes, missing, notes)


def _why_released(results: Mapping[str, Result], accepted: list[Cause]) -> str:
    waived = {flag.code for result in results.values() for flag in result.flags if flag.waived}
    excused = [f"{counted(len(found), noun)} {how}" for found, noun, how in
               ((accepted, "cause", "accepted"), (waived, "flag", "waived")) if found]  # fmt: skip
    first = ", as a first build with no baseline" if any(result.first_build for result in results.values()) else ""
    return (" and ".join(excused) or f"{counted(len(results), 'checkpoint')} passed") + first
