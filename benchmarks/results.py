"""Print measurements as they come, and the goals together at the end."""

from collections.abc import Sequence
from statistics import median

from benchmarks.measure import Timing

MEGABYTES_ALLOWED = 1000
goals: list[str] = []


def say(line: str) -> None:
    print(line, flush=True)


def show(title: str, timings: Timing | Sequence[Timing]) -> float:
    """Returns the median seconds."""
    rounds = [timings] if isinstance(timings, Timing) else timings
    seconds, cpu = median(one.seconds for one in rounds), median(one.cpu_seconds for one in rounds)
    memory = max(one.peak_megabytes for one in rounds), max(one.server_megabytes for one in rounds)
    each = f"  ({', '.join(f'{one.seconds:.2f}' for one in rounds)})" if len(rounds) > 1 else ""
    say(f"{title:<58}{seconds:8.2f} s {cpu:7.1f} s CPU {memory[0]:6.0f} MB {memory[1]:5.0f} MB server{each}")
    return seconds


def ratio(title: str, value: float, at_least: float | None = None, at_most: float | None = None) -> None:
    line = f"{title}: {value:,.2f}"
    if at_least is not None:
        line = f"{'met   ' if value >= at_least else 'MISSED'} {line} (goal: at least {at_least})"
    elif at_most is not None:
        line = f"{'met   ' if value <= at_most else 'MISSED'} {line} (goal: at most {at_most})"
    else:
        line = f"       {line}"
    goals.append(line)
    say(line)


def check_memory(title: str, timings: Sequence[Timing]) -> None:
    largest = max(max(one.peak_megabytes, one.server_megabytes) for one in timings)
    ratio(f"{title}, MB in the largest process", largest, at_most=MEGABYTES_ALLOWED)
