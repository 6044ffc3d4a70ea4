"""Each checkpoint against the stages before it. A difference belongs to the later table, where it first shows."""

from collections.abc import Mapping

from qa.config import CHECKPOINTS
from qa.names import Names
from qa.results import Result
from qa.wording import counted, listed

ACROSS_STAGES = {"row_count_changed", "network_missing"}


def compare_stages(measured: Mapping[str, Result]) -> dict[str, Result]:
    """Copies of a build's results, with these flags added. They don't depend on the order of finishing."""
    names, compared = Names.of(*reversed(list(measured.values()))), {}
    for name, own in measured.items():
        flags = [flag.model_copy(deep=True) for flag in own.flags]
        compared[name] = result = own.model_copy(update={"flags": flags, "notes": [*own.notes]})
        if not result.row_count or not result.same_rows or name == CHECKPOINTS[0]:
            continue
        if earlier := stages_before(result, measured):
            result.notes.append(f"Compared with {earlier[-1].checkpoint} of this build.")
            _compare_rows(result, earlier, names)
            _compare_networks(result, earlier[-1], names)
        else:
            result.notes.append("Not compared across checkpoints: no earlier one of this build has figures yet.")
    return compared


def stages_before(result: Result, results: Mapping[str, Result]) -> list[Result]:
    """Those of the five that have figures. A team's own checkpoint follows the one that it is like."""
    stages = CHECKPOINTS[: CHECKPOINTS.index(result.stage) + 1]
    return [
        results[name]
        for name in stages
        if name != result.checkpoint and name in results and results[name].row_count and results[name].same_rows
    ]


def _compare_rows(result: Result, earlier: list[Result], names: Names) -> None:
    previous = earlier[-1]
    # A stage that returns to the first one's count has undone a fault, not made one.
    if result.row_count in (previous.row_count, earlier[0].row_count):
        return
    old, new = _network_rows(previous), _network_rows(result)
    moved = [key for key in old | new if old.get(key, 0) != new.get(key, 0)] if old and new else []
    moved.sort(key=lambda key: (-abs(new.get(key, 0) - old.get(key, 0)), repr(key)))
    segments = [names.network(key, f"rows from {old.get(key, 0):,} to {new.get(key, 0):,}") for key in moved]
    counts = f"{previous.row_count:,} at {previous.checkpoint} to {result.row_count:,} at {result.checkpoint}"
    larger = max(previous, result, key=lambda each: each.row_count or 0).table
    message = f"The row count went from {counts}.{f' {listed(segments, 3)}.' if segments else ''}"
    result.flag("row_count_changed", message, segments, larger.rows_in(segments) if larger else None)


def _compare_networks(result: Result, previous: Result, names: Names) -> None:
    old, new = _network_rows(previous), _network_rows(result)
    lost = sorted((key for key in old if key is not None and key not in new), key=lambda key: (-old[key], key))
    if new and lost:
        segments = [names.network(key, f"missing, after {counted(old[key], 'row')}") for key in lost]
        which = listed([segment.name for segment in segments])
        message = f"{result.checkpoint} lacks {counted(len(lost), 'network')} of {previous.checkpoint}: {which}."
        result.flag("network_missing", message, segments, previous.table.rows_in(segments) if previous.table else None)


def _network_rows(result: Result) -> dict[str | None, int]:
    section = result.section("networks")
    return {row["network_id"]: row["rows"] for row in section.rows} if section else {}
