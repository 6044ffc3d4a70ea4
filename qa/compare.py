"""Comparisons of a checkpoint with the other checkpoints of its build, and with its baseline."""

from collections.abc import Iterator, Mapping

from qa.checks.scores import network_label
from qa.config import Thresholds
from qa.request import CHECKPOINTS
from qa.results import Result, Row, Section, column
from qa.wording import counted, label, listed, share

_TOTAL = ()


def compare_checkpoints(result: Result, finished: Mapping[str, Result]) -> None:
    """Whichever of two checkpoints that disagree finishes second gets the flag, so order hides nothing."""
    if not result.row_count:
        return
    position = CHECKPOINTS.index(result.checkpoint)
    earlier, later = (
        [finished[name] for name in names if name in finished and finished[name].row_count]
        for names in (CHECKPOINTS[:position], CHECKPOINTS[position + 1 :])
    )
    if not earlier and not later:
        result.notes.append("Not compared across checkpoints: no other checkpoint of this build has figures yet.")
        return
    result.notes.append(f"Compared with {', '.join(other.checkpoint for other in earlier + later)} of this build.")

    # The others were already compared with the earliest.
    for first, second in [(earlier[0], result)] if earlier else [(result, other) for other in later]:
        if first.row_count != second.row_count:
            counts = f"{first.row_count:,} at {first.checkpoint} to {second.row_count:,} at {second.checkpoint}"
            result.flag("row_count_changed", f"The row count went from {counts}.")

    if (own := _networks(result)) is None:
        return
    known = {network: row for other in earlier for network, row in (_networks(other) or {}).items()}
    _flag_lost_networks(result, known, result)
    for other in later:
        _flag_lost_networks(result, {network: row for network, row in own.items() if network not in known}, other)


def _networks(result: Result) -> dict[str, Row] | None:
    section = result.section("networks")
    return {row["network_id"]: row for row in section.rows if row["network_id"] is not None} if section else None


def _flag_lost_networks(result: Result, expected: dict[str, Row], at: Result) -> None:
    present = _networks(at)
    if present is not None and (lost := [network_label(row) for key, row in expected.items() if key not in present]):
        networks = counted(len(lost), "network")
        result.flag("network_missing", f"{at.checkpoint} lacks {networks} of an earlier checkpoint: {listed(lost)}.")


def compare_baseline(result: Result, baseline: Result, thresholds: Thresholds) -> None:
    result.baseline = baseline.build
    result.rules.append(
        f"drift: a count of rows moved by more than {thresholds.drift_share:%} and {thresholds.drift_rows:,} rows, "
        f"or a distinct count by more than {thresholds.drift_distinct_share:%}."
    )
    moves: list[Row] = []
    for section in result.sections:
        before = baseline.section(section.name)
        if before is None:
            result.notes.append(f"{section.title} was not compared: the baseline doesn't have it.")
        else:
            moves += _drifted(section, before, thresholds)
    if not moves:
        return
    moves.sort(key=lambda move: -abs(move["now"] - move["baseline"]))
    largest = "{check} / {segment} / {figure}, from {baseline:,} to {now:,}".format(**moves[0])
    result.flag("drift", f"{counted(len(moves), 'figure')} drifted from the baseline. Largest: {largest}.")
    columns = [
        *(column(name, "key") for name in ("check", "segment", "figure")),
        *(column(name, "number") for name in ("baseline", "now")),
        column("change", "change"),
    ]
    result.sections.insert(0, Section(name="drift", title="Drift from the baseline", columns=columns, rows=moves))


def _drifted(section: Section, baseline: Section, thresholds: Thresholds) -> Iterator[Row]:
    """A segment that one side lacks counts as zero there."""
    now, before = _by_segment(section), _by_segment(baseline)
    shared = {figure.name for figure in baseline.columns if figure.kind in ("rows", "distinct")}
    for figure in (figure for figure in section.columns if figure.name in shared):
        for segment in now | before:
            new, old = (side[segment].get(figure.name) if segment in side else 0 for side in (now, before))
            if new is None or old is None:
                continue
            moved = abs(new - old)
            if figure.kind == "rows":
                drifted = moved > thresholds.drift_share * old and moved > thresholds.drift_rows
            else:
                drifted = moved > thresholds.drift_distinct_share * old
            if drifted:
                row = now.get(segment) or before[segment]
                yield {
                    "check": section.title,
                    "segment": network_label(row) if row.get("network_id") else _label(segment),
                    "figure": figure.title,
                    "baseline": old,
                    "now": new,
                    "change": share(new - old, old),
                }


def _by_segment(section: Section) -> dict[tuple[object, ...], Row]:
    keys = [key.name for key in section.columns if key.kind == "key"]
    rows: dict[tuple[object, ...], Row] = {tuple(row[key] for key in keys): row for row in section.rows}
    return rows | ({_TOTAL: section.total} if section.total else {})


def _label(segment: tuple[object, ...]) -> str:
    return ", ".join(map(label, segment)) or "Total"
