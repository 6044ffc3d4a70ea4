"""Flags that a team has decided to live with, for a time. They stay in the report."""

from collections.abc import Sequence

from qa.config import Waiver
from qa.flags import Flag, Segment
from qa.results import Result


def apply_waivers(waivers: Sequence[Waiver], result: Result) -> None:
    today = result.checked_at.date()
    for flag in result.flags:
        for waiver in waivers:
            segments = [segment for segment in flag.segments if _covers(waiver, segment)]
            if waiver.flag != flag.code or (waiver.segment and not segments):
                continue
            if today <= waiver.until:
                _waive(flag, segments, f"{waiver.reason} (until {waiver.until})", whole=not waiver.segment)
            elif (note := f"A waiver of {flag.code} expired on {waiver.until}.") not in result.notes:
                result.notes.append(note)


def _covers(waiver: Waiver, segment: Segment) -> bool:
    return not waiver.segment or waiver.segment in (segment.name, *segment.aliases)


def _waive(flag: Flag, segments: list[Segment], reason: str, whole: bool) -> None:
    for segment in segments:
        segment.waived = reason
    if whole:
        flag.waived = reason
    elif all(segment.waived for segment in flag.segments):
        flag.waived = "; ".join(dict.fromkeys(str(segment.waived) for segment in flag.segments))
