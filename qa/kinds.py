"""Every built-in flag. `make qa-reference` writes docs/qa-flags.md from this list.

The specific flags come first: where two describe the same rows at one stage, the earlier one is the cause.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Kind(NamedTuple):
    raised_when: str  # names in braces are thresholds
    connector: str = ": "  # between a segment's name and its finding, in a sentence
    fails: bool = False  # fails the checkpoint, even without --strict
    change: bool = False  # keeps the build from being a baseline until it is accepted
    follows: tuple[str, ...] = ()  # the flags that it can be a symptom of

    def rule(self, thresholds: Mapping[str, Any], pattern: str = "{value}") -> str:
        """In words, with these values. `pattern` may also have a place for each threshold's `{name}`."""
        shown = {
            name: f"{float(value) * 100:g}%" if name.endswith(("_share", "_change", "_rise")) else f"{value:,}"
            for name, value in thresholds.items()
        }
        return self.raised_when.format(**{name: pattern.format(name=name, value=shown[name]) for name in shown})


_OWNS, _HAS = "'s ", " has "
_OF_RATES = ("placeholder_rate", "invalid_rate", "non_finite_rate", "rates_changed", "rate_shift", "implausible_rate")
_OF_ROWS = ("duplicate_key", "null_id", "payer_missing", "network_missing", "keys_changed", "drift")
_OF_SCORES = ("invalid_score", "network_without_rates", "no_rate_share", "non_outlier_share")

OF_A_BUILD = {
    "missing_table": Kind("The table doesn't exist", fails=True),
    "empty_table": Kind("The table has no rows", fails=True),
    "missing_column": Kind("A column that the checks need is absent. The report lists near matches", fails=True),
    "unreadable_table": Kind(
        "A file is damaged, a rate or score column holds words, or a query gives over 1,000,000 segments", fails=True
    ),
    "broken_check": Kind("One of your own checks couldn't run", fails=True),
    "no_baseline": Kind("With `--strict`, no earlier build can be compared with", change=True),
    "stale_copy": Kind("The table has the same rows and rates as an earlier month's baseline", change=True),
    "schema_changed": Kind(
        "A column was added, removed or retyped. A change to a text type's length is ignored", change=True
    ),
    "duplicate_key": Kind("A `roid` occurs twice", _HAS),
    "null_id": Kind("A `roid`, provider ID or billing code is null or empty", _HAS),
    "short_code": Kind("A code of digits is shorter than `code_lengths` says, as when it lost leading zeros", _HAS),
    "outside_filter": Kind("A provider type or payer, null included, is outside the build's filter", _HAS),
    "non_finite_rate": Kind("Before scoring, a rate is NaN or infinite", _HAS),
    "invalid_score": Kind("A score is null or outside 0 to 5. Such rows stay in the denominator", _HAS),
    "invalid_rate": Kind("A row with a score of 2 or more has no finite `canonical_rate` above zero", _HAS),
    "placeholder_rate": Kind(
        "Over {placeholder_share} of a segment's rows hold one of `placeholder_rates`, such as 0.01, or a negative "
        "rate. Once there are scores, only a `canonical_rate` with a score of 2 or more counts",
        _HAS,
    ),
    "payer_missing": Kind("A payer of the baseline has no row, however small it was", " is ", change=True),
    "network_missing": Kind("A network of the stage before has no row", " is "),
    "keys_changed": Kind(
        "Over {unmatched_share} of a segment's `roid`s were replaced by others",
        _OWNS,
        change=True,
        follows=("null_id",),
    ),
    "id_changed": Kind(
        "For over {drift_share} of a segment's `roid`s, the payer, network, provider, state, code or a type changed",
        _OWNS,
        change=True,
        follows=("null_id", "short_code", "outside_filter", "schema_changed"),
    ),
    "rates_changed": Kind(
        "Over {stage_change_share} of a segment's rates differ from the stage before, by more than rounding",
        _OWNS,
        change=True,
        follows=_OF_RATES,
    ),
    "rate_shift": Kind(
        "Over {rate_shift_share} of a segment's rates moved the same way by over {rate_shift_change}; or over "
        "{rate_jump_share} moved by a factor of {rate_jump_factor}; or most moved the same way three builds in a row, "
        "by over {rate_creep_change} in all",
        _OWNS,
        change=True,
        follows=(*_OF_RATES, "drift"),
    ),
    "implausible_rate": Kind(
        "Most of a segment's new rates are {peer_factor} times above or below their peers', or {medicare_factor} "
        "times above or below Medicare's",
        _OWNS,
        change=True,
        follows=(*_OF_RATES, "drift"),
    ),
    "network_without_rates": Kind("A network has no non-outlier row", _HAS, follows=(*_OF_RATES, "drift")),
    "no_rate_share": Kind("Over {no_rate_share} of rows have the score 0", _HAS),
    "non_outlier_share": Kind("Under {non_outlier_share} of rows are non-outlier", _HAS),
    "row_count_changed": Kind(
        "The row count differs from the stage before, unless it returns to the first stage's", " ", follows=_OF_ROWS
    ),
    "drift": Kind(
        "A segment lost over {drift_share} and {drift_rows} of its rows, of a column's rates or of its non-outlier "
        "rates; or, however few, half of its rows or a quarter of those rates; or it grew by over {drift_rise} and "
        "that many rows; or the table lost over {drift_distinct_share} and {drift_distinct_count} of its providers "
        "or codes",
        " ",
        change=True,
        follows=(*_OF_RATES, *_OF_ROWS, *_OF_SCORES, "row_count_changed", "id_changed", "short_code"),
    ),
}
OF_THE_LEDGER = {
    "unaccounted": Kind(
        "The records received don't equal those counted, duplicated, in conflict and invalid, or `analytics.claims` "
        "doesn't add up to the published figures",
        fails=True,
    ),
    "export_mismatch": Kind(
        "An exported file differs from its checksum, a CSV's rows or sums from its view, or `quality.json` from the "
        "quality views",
        fails=True,
    ),
    "invalid_share": Kind("Over {invalid_share} of records are invalid"),
    "conflict_share": Kind("Over {conflict_share} of IDs are in conflict"),
    "orphan_share": Kind("Over {orphan_share} of reversals have no claim"),
    "out_of_scope_share": Kind("Over {out_of_scope_share} of claims are from pharmacies that aren't listed"),
    "reversal_rate_rise": Kind(
        "A pharmacy's reversal rate in its latest month is over {reversal_rate_rise} above that of its earlier months. "
        "Both sides need {reversal_min_claims} claims"
    ),
    "price_outlier_share": Kind(
        "Over {price_outlier_share} of monthly prices are {price_ratio} times above or below their peers' median"
    ),
}
KINDS = OF_A_BUILD | OF_THE_LEDGER
