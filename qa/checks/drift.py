"""Every count of the report, against the same count in earlier builds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from qa.checks.scan import Scan
from qa.config import Thresholds
from qa.flags import Segment
from qa.results import Column, Result, Row, Section, column
from qa.wording import counted, label, listed, share

Key = tuple[Any, ...]
_TOTAL = ()
_COME_AND_GO = {"providers", "codes"}
_OF_NON_OUTLIERS = {"non_outlier_rows", "providers", "codes"}


class Move(NamedTuple):
    segment: Segment
    row: Row


def check_drift(scan: Scan, result: Result) -> None:
    if not scan.baselines.nearest:
        return
    limits = scan.config.thresholds
    result.rules.append(
        f"drift: a count of rows moved by more than {limits.drift_share:%} and {limits.drift_rows:,} rows, or a "
        f"distinct count fell by more than {limits.drift_distinct_share:%} or rose by more than "
        f"{limits.drift_distinct_rise:%}. Up to {limits.drift_distinct_count:,} providers or codes may come or go."
    )
    moves: dict[Key, Move] = {}
    for earlier in scan.baselines.results:
        for section in result.sections:
            for key, move in _moves(scan, section, earlier, result):
                moves.setdefault(key, move)
    if moves:
        _flag(scan, sorted(moves.values(), key=_worst_first), result)


def _moves(scan: Scan, section: Section, earlier: Result, result: Result) -> Iterator[tuple[Key, Move]]:
    """A segment that one side lacks counts as zero there."""

    def skip(what: str, why: str) -> None:
        if earlier is scan.baselines.nearest:
            result.notes.append(f"{what} was not compared: {why}.")

    figures = [figure for figure in section.columns if figure.kind in ("rows", "distinct")]
    if not figures:
        return
    if not (old_section := earlier.section(section.name)):
        skip(section.title, "the baseline doesn't have it")
        return
    if earlier.non_outlier_score != result.non_outlier_score and _OF_NON_OUTLIERS & {each.name for each in figures}:
        skip(f"What is non-outlier in {section.title}", "the baseline counts other scores")
        figures = [figure for figure in figures if figure.name not in _OF_NON_OUTLIERS]
    now, before = _by_segment(section), _by_segment(old_section)
    for family in _redefined_families(earlier, result):
        figures = [figure for figure in figures if figure.name != f"{family}_rows"]
        if section.name == "rate_family_fill":
            now[family,] = before[family,] = {}
            skip(f"The fill of {family}", "it had other columns in the baseline")

    shared = {figure.name for figure in old_section.columns}
    for key in now | before:
        limits = _limits(scan, now.get(key) or before[key])
        for figure in figures:
            new, old = (side[key].get(figure.name) if key in side else 0 for side in (now, before))
            if (
                figure.name in shared
                and new is not None
                and old is not None
                and _drifted(figure, key, old, new, limits)
            ):
                finding = f"{figure.title.lower()} from {old:,} in {earlier.month} to {new:,}"
                segment = _segment(scan, section, key, finding)
                row: Row = {
                    "check": section.title,
                    "segment": segment.name,
                    "figure": figure.title,
                    "since": earlier.month,
                }
                row |= {"baseline": old, "now": new, "change": share(new - old, old)}
                yield (section.name, key, figure.name), Move(segment, row)


def _drifted(figure: Column, key: Key, old: int, new: int, limits: Thresholds) -> bool:
    moved = abs(new - old)
    if figure.kind == "rows":
        return moved > limits.drift_rows and moved > limits.drift_share * old
    if moved <= limits.drift_distinct_count and _COME_AND_GO & {figure.name, *key}:
        return False
    return moved > (limits.drift_distinct_rise if new > old else limits.drift_distinct_share) * old


def _limits(scan: Scan, row: Row) -> Thresholds:
    payer_id = row.get("payer_id", scan.names.owner(row.get("network_id")))
    return scan.config.thresholds_for(*scan.names.of_payer(payer_id))


def _redefined_families(earlier: Result, result: Result) -> list[str]:
    old, new = (
        {row["family"]: {name.lower() for name in row["columns"]} for row in section.rows} if section else {}
        for section in (each.section("rate_family_fill") for each in (earlier, result))
    )
    return [family for family in old | new if old.get(family) != new.get(family)]


def _by_segment(section: Section) -> dict[Key, Row]:
    rows = {tuple(row[name] for name in section.keys): row for row in section.rows}
    return rows | ({_TOTAL: section.total} if section.total else {})


def _segment(scan: Scan, section: Section, key: Key, finding: str) -> Segment:
    if key and scan.shape.roles.keys() >= set(section.keys):
        return scan.segment({scan.shape.roles[role]: key[place] for place, role in enumerate(section.keys)}, finding)
    own = ", ".join(map(label, key)) or "total"
    name = f"{section.title}, {own}"
    return Segment(name=name, finding=finding, place={"figure": name}, aliases=[own])


def _worst_first(move: Move) -> tuple[float, int, str]:
    """By the change as a share of the larger side, so that a new segment ranks with a lost one."""
    old, new = move.row["baseline"], move.row["now"]
    return -abs(new - old) / max(old, new), -abs(new - old), str(move.row)


def _flag(scan: Scan, moves: list[Move], result: Result) -> None:
    worst: dict[str, Segment] = {}
    for move in moves:
        worst.setdefault(move.segment.name, move.segment)
    segments = list(worst.values())
    message = f"{counted(len(moves), 'figure')} drifted. {listed(segments, 3)}."
    result.flag("drift", message, segments, scan.shape.rows_in(segments))
    columns = [
        *(column(name, "key") for name in ("check", "segment", "figure")),
        column("since", "text"),
        *(column("baseline", "number", "Then"), column("now", "number"), column("change", "change")),
    ]
    rows = [move.row for move in moves]
    result.sections.insert(0, Section(name="drift", title="Drift from earlier builds", columns=columns, rows=rows))
