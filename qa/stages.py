"""Each checkpoint against the stages before it. A difference belongs to the later table, where it first shows."""

from collections.abc import Callable, Mapping

import numpy as np

from qa.config import CHECKPOINTS, Config
from qa.describe import as_segments, of_ratios, of_share
from qa.flags import Segment, Size
from qa.names import Names
from qa.pairing import Pairing
from qa.results import Result
from qa.sample import Sample
from qa.search import Question, search
from qa.wording import counted, listed

ACROSS_STAGES = {"row_count_changed", "network_missing", "rates_changed"}
_ROUNDING_SHARE, _ROUNDING_AMOUNT = 0.001, 0.011

Samples = Callable[[str], Sample | None]


def compare_stages(
    config: Config, measured: Mapping[str, Result], samples: Samples, written: Mapping[str, Result]
) -> dict[str, Result]:
    """Copies of a build's results, with these flags added. They don't depend on the order of finishing.

    Two attempts that were compared for the `written` results aren't compared again.
    """
    names, compared = Names.of(*reversed(list(measured.values()))), {}
    for name, own in measured.items():
        flags = [flag.model_copy(deep=True) for flag in own.flags]
        compared[name] = result = own.model_copy(update={"flags": flags, "notes": [*own.notes]})
        if not result.row_count or result.stage not in CHECKPOINTS or name == CHECKPOINTS[0]:
            continue
        if not (earlier := stages_before(result, measured)):
            result.notes.append("Not compared across checkpoints: no earlier one of this build has figures yet.")
            continue
        result.notes.append(f"Compared with {earlier[-1].checkpoint} of this build.")
        result.compared_stage = " ".join(each.checked_at.isoformat() for each in (*earlier, result))
        if name in written and written[name].compared_stage == result.compared_stage:
            result.flags += [flag.model_copy(deep=True) for flag in written[name].flags if flag.code in ACROSS_STAGES]
            continue
        old, new = samples(earlier[-1].checkpoint), samples(name)
        pairing = Pairing(old, new, earlier[-1].checkpoint) if old and new and not new.only_rates else None
        if result.same_rows:
            _compare_rows(config, result, earlier, pairing, names)
            _compare_networks(result, earlier[-1], names)
        if result.same_rates and pairing:
            _compare_rates(config, result, pairing, names)
    return compared


def stages_before(result: Result, results: Mapping[str, Result]) -> list[Result]:
    """Those of the five that have figures. A team's own checkpoint follows the one that it is like."""
    stages = CHECKPOINTS[: CHECKPOINTS.index(result.stage) + 1] if result.stage in CHECKPOINTS else ()
    return [
        results[name]
        for name in stages
        if name != result.checkpoint and name in results and results[name].row_count and results[name].same_rows
    ]


def _compare_rows(config: Config, result: Result, earlier: list[Result], pairing: Pairing | None, names: Names) -> None:
    previous = earlier[-1]
    # A stage that returns to the first one's count has undone a fault, not made one.
    if result.row_count in (previous.row_count, earlier[0].row_count):
        return
    old, new = _network_rows(previous), _network_rows(result)
    moved = {key: abs(new.get(key, 0) - old.get(key, 0)) for key in (old | new if old and new else ())}
    segments = [
        _sized(names.network(key, f"went from {old.get(key, 0):,} to {new.get(key, 0):,} rows"), rows, old.get(key, 0))
        for key, rows in sorted(moved.items(), key=lambda each: (-each[1], repr(each[0])))
        if rows
    ]
    if pairing and len(segments) > 1:
        # The samples may know a better name than a list of networks, if they account for the difference.
        lost = _lost_rows(config, pairing, names)
        segments = lost if sum(segment.rows or 0 for segment in lost) > 0.8 * sum(moved.values()) else segments
    rows = abs((result.row_count or 0) - (previous.row_count or 0))
    counts = f"{previous.row_count:,} at {previous.checkpoint} to {result.row_count:,} at {result.checkpoint}"
    larger = max(previous, result, key=lambda each: each.row_count or 0).table
    message = f"The row count went from {counts}.{f' {listed(segments, 3)}.' if segments else ''}"
    result.flag("row_count_changed", message, segments, larger.rows_in(segments) if larger else None, rows=rows)


def _lost_rows(config: Config, pairing: Pairing, names: Names) -> list[Segment]:
    question = Question(pairing.gone, pairing.gone | pairing.matched, 0, pairing.added, config.thresholds.fewest_rates)
    words = f"lost {{share}} of its rows after {pairing.old_name}"
    evidence = [of_share(found, words, "rows") for found in search(pairing.labels, question, pairing.weights)]
    return as_segments(evidence, pairing.labels, pairing.weights, names)


def _compare_networks(result: Result, previous: Result, names: Names) -> None:
    old, new = _network_rows(previous), _network_rows(result)
    lost = sorted((key for key in old if key is not None and key not in new), key=lambda key: (-old[key], key))
    if new and lost:
        segments = [
            _sized(names.network(key, f"missing, after {counted(old[key], 'row')}"), old[key], old[key]) for key in lost
        ]
        which = listed([segment.name for segment in segments])
        message = f"{result.checkpoint} lacks {counted(len(lost), 'network')} of {previous.checkpoint}: {which}."
        result.flag("network_missing", message, segments, previous.table.rows_in(segments) if previous.table else None)


def _compare_rates(config: Config, result: Result, pairing: Pairing, names: Names) -> None:
    """A later stage adds columns. It has no reason to change the values of those that it was given."""
    limits, evidence = config.thresholds, []
    for column in pairing.columns:
        old, new = pairing.old(column), pairing.new(column)
        had = pairing.matched & (old > 0)
        with np.errstate(all="ignore"):
            ratios = np.clip(new / old, 1e-300, 1e300)
            changed = (new > 0) & (abs(new - old) > np.maximum(_ROUNDING_SHARE * old, _ROUNDING_AMOUNT))
        for hits in (changed, ~(new > 0)):
            question = Question(had & hits, had, float(limits.stage_change_share), 0, limits.fewest_rates, gross=True)
            evidence += [
                of_ratios(found, ratios, column, f"those at {pairing.old_name}")
                if hits is changed
                else of_share(
                    found,
                    f"rates are gone in {{share}} of the rows that had one at {pairing.old_name}",
                    "rates",
                    column,
                )
                for found in search(pairing.labels, question, pairing.weights)
            ]
    unnamed = [name.lower() for name in (*config.columns["canonical_rate"], config.rated_columns[0])]
    if segments := as_segments(evidence, pairing.labels, pairing.weights, names, unnamed):
        query = result.table.rows_in(segments) if result.table else None
        result.flag("rates_changed", f"Rates changed between two stages. {listed(segments)}.", segments, query)


def _sized(segment: Segment, rows: int, before: int) -> Segment:
    return segment.model_copy(update={"rows": rows, "size": Size(share=rows / max(1, before))})


def _network_rows(result: Result) -> dict[str | None, int]:
    section = result.section("networks")
    return {row["network_id"]: row["rows"] for row in section.rows} if section else {}
