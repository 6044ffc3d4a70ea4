"""What is wrong with a build: each thing once, at the stage where it first shows, the most rows first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from qa.approvals import Acceptance
from qa.flags import WHOLE_BUILD, Flag, Place, Segment, Size
from qa.kinds import KINDS
from qa.results import Result, Row
from qa.wording import counted

_MOST_LISTED = 12  # of one flag's segments; more are one cause
_SYMPTOM_ROWS = 2.5  # a symptom may count this many times its cause's rows, as both can be estimates
_ORDER = {code: place for place, code in enumerate(KINDS)}
# These say that something wasn't checked, not that it is wrong.
_UNCHECKED = ("missing_table", "broken_check")


class Finding(NamedTuple):
    result: Result
    flag: Flag
    segment: Segment
    accepted: str | None  # the reason


@dataclass
class Cause:
    findings: list[Finding]  # the first, and what follows from it
    what: str
    checkpoint: str
    rows: int | None
    caveat: str = ""
    others: list[Segment] = field(default_factory=list)  # further segments of the first one's flag

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def since(self) -> str:
        return self.first.segment.since or self.first.result.month

    @property
    def accepted(self) -> str | None:
        return self.first.accepted if all(finding.accepted for finding in self.findings) else None

    @property
    def is_unchecked(self) -> bool:
        """A run that isn't strict raises no flag for a missing baseline, but its build is incomplete."""
        return self.first.flag.code in _UNCHECKED or self.first.flag not in self.first.result.flags

    @property
    def extent(self) -> str:
        if not self.rows:
            return f"since {self.since}"
        about, rows = ("about ", round(float(f"{self.rows:.2g}"))) if self.first.segment.estimated else ("", self.rows)
        return f"{about}{counted(rows, 'row')}, since {self.since}"

    def __str__(self) -> str:
        accepted = f". Accepted: {self.accepted}" if self.accepted else ""
        caveat = f"; {self.caveat}" if self.caveat else ""
        return f"{self.what} ({self.extent}), first seen at {self.checkpoint}{caveat}{accepted}"

    def details(self) -> Row:
        own = {name: getattr(self, name) for name in ("what", "checkpoint", "rows", "since", "accepted")}
        return {"code": self.first.flag.code, "segment": self.first.segment.name or None, **own}


def findings_of(result: Result, acceptance: Acceptance | None) -> Iterator[Finding]:
    """The specific flags first."""
    flags = list(result.flags)
    if result.no_baseline and not any(flag.code == "no_baseline" for flag in flags):
        flags.append(no_baseline_flag(result))
    for flag in sorted(flags, key=lambda flag: _ORDER.get(flag.code, len(_ORDER))):
        for segment in flag.findings:
            accepted = acceptance.reason_for(result.checkpoint, flag, segment) if acceptance else None
            yield Finding(result, flag, segment, accepted)


def no_baseline_flag(result: Result) -> Flag:
    advice = "If this is the first build, pass --baseline none"
    return Flag(code="no_baseline", message=f"Nothing to compare with: {result.no_baseline}. {advice}.")


def find_causes(results: Mapping[str, Result], acceptance: Acceptance | None, waived: bool = False) -> list[Cause]:
    """`results` are in the order of their stages. Waived findings are left out, unless `waived`."""
    causes: list[Cause] = []
    for result in results.values():
        started: dict[int, list[Cause]] = {}
        for finding in findings_of(result, acceptance):
            if finding.segment.waived and not waived:
                continue
            if known := next((cause for cause in causes if _explains(cause, finding)), None):
                known.findings.append(finding)
            else:
                causes.append(_cause(finding, results))
                started.setdefault(id(finding.flag), []).append(causes[-1])
        for first, *others in (each for each in started.values() if len(each) > _MOST_LISTED):
            causes = [cause for cause in causes if not any(cause is other for other in others)]
            first.what += f", and {len(others):,} more with {first.first.flag.code}"
            first.rows = sum(cause.rows or 0 for cause in (first, *others))
            first.others = [cause.first.segment for cause in others]
            first.findings += [finding for cause in others for finding in cause.findings]
    # A cause without a count of rows concerns the whole table.
    return sorted(causes, key=lambda cause: (cause.is_unchecked, -(cause.rows or float("inf"))))


def _cause(finding: Finding, results: Mapping[str, Result]) -> Cause:
    result, flag, segment, _ = finding
    kind = KINDS.get(flag.code)
    what = f"{segment.name}{kind.connector if kind else ': '}{segment.finding}" if segment.name else segment.finding
    what = what.replace(WHOLE_BUILD, WHOLE_BUILD.capitalize(), 1) if segment.name == WHOLE_BUILD else what
    cause = Cause([finding], what if kind else f"{what} ({flag.code})", result.checkpoint, segment.rows)
    earlier = list(results.values())[: list(results).index(result.checkpoint)]
    while flag.code == "stale_copy" and earlier and earlier[-1].unchanged:
        cause.checkpoint = earlier.pop().checkpoint
    if flag.is_change and result.baseline and flag.code != "rates_changed":
        stages = (
            result.required[: result.required.index(cause.checkpoint)] if cause.checkpoint in result.required else []
        )
        if blind := [name for name in stages if name in results and not results[name].baseline]:
            cause.caveat = f"{blind[-1]} had no baseline, so it may begin earlier"
        elif unchecked := [name for name in stages if name not in results]:
            cause.caveat = f"{unchecked[-1]} wasn't checked, so it may begin earlier"
    return cause


def _explains(cause: Cause, later: Finding) -> bool:
    first, code = cause.first, later.flag.code
    if first.flag is later.flag and code not in ("drift", "rate_shift", "rates_changed", "implausible_rate"):
        return False
    if code == first.flag.code and not (first.segment.name and first.segment.rows and later.segment.rows):
        alike = not later.segment.name or first.segment.finding == later.segment.finding
        return first.segment.is_at(later.segment) and alike and not code.endswith("_table")
    if code != first.flag.code and (code not in KINDS or first.flag.code not in KINDS[code].follows):
        return False
    if not any(_overlap(segment, later.segment) for segment in (first.segment, *cause.others)):
        return False
    if (later.segment.rows or 0) > _SYMPTOM_ROWS * (cause.rows or float("inf")):
        return False
    # Rates that moved further than their supposed cause did have another one.
    before, now = first.segment.size or Size(), later.segment.size or Size()
    return not (before.factor and now.factor) or before.covers_factor(now, stretch=1.5)


def _overlap(one: Segment, other: Segment) -> bool:
    """Whether either lies inside the other, or both inside one payer."""
    first, second = _extent(one), _extent(other)
    if any(second.get(role, value) != value for role, value in first.items()):
        return False
    inside = _roles(one.place).items() <= second.items() or _roles(other.place).items() <= first.items()
    return inside or ("payer_id" in first and "payer_id" in second)


def _extent(segment: Segment) -> Place:
    return segment.scope | segment.place


def _roles(place: Place) -> Place:
    return {role: value for role, value in place.items() if role != "column"}
