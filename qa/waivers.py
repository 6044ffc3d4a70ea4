"""Flags that a team has decided to live with, for a time. They stay in the report."""

from collections.abc import Mapping, Sequence

from qa.causes import find_causes
from qa.config import Waiver
from qa.flags import Flag, Segment
from qa.results import Result


def apply_waivers(waivers: Sequence[Waiver], result: Result) -> None:
    for flag in result.flags:
        flag.waived = None
        for segment in flag.segments:
            segment.waived = None
        for waiver in (each for each in waivers if each.flag == flag.code):
            _apply(waiver, flag, result)


def waive_symptoms(results: Mapping[str, Result]) -> None:
    """A waiver of a cause also covers the other flags that the same rows raise, at that stage or a later one."""
    for cause in find_causes(results, None, waived=True):
        if cause.first.segment.waived and not cause.others:
            for _, flag, segment, _ in cause.findings:
                if flag.code != cause.first.flag.code and not segment.waived:
                    segment.waived = cause.first.segment.waived
                    _waive_if_whole(flag, segment.waived)


def _apply(waiver: Waiver, flag: Flag, result: Result) -> None:
    def note(text: str) -> None:
        if (line := f"A waiver of {flag.code} {text}.") not in result.notes:
            result.notes.append(line)

    named = [each for each in flag.segments if not waiver.segment or waiver.segment in (each.name, *each.aliases)]
    if waiver.segment and not named:
        return
    if result.checked_at.date() > waiver.until:
        note(f"expired on {waiver.until}")
        return
    reason = f"{waiver.reason} (until {waiver.until})"
    for segment in named:
        if flag.is_change and not waiver.any_size and _has_grown(segment):
            note(f"doesn't cover {segment.name}, where the change has grown since {segment.since}")
        else:
            segment.waived = reason
    _waive_if_whole(flag, reason)


def _waive_if_whole(flag: Flag, reason: str) -> None:
    if all(segment.waived for segment in flag.segments):
        flag.waived = "; ".join(dict.fromkeys(str(segment.waived) for segment in flag.segments)) or reason


def _has_grown(segment: Segment) -> bool:
    return bool(segment.first_size and segment.size and not segment.first_size.covers(segment.size))
