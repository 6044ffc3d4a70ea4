import math

import pytest

from hippo.errors import ConfigError
from qa.config import CHECKPOINTS
from tests.support.qa_builds import SCORE, assert_equals_the_oracle, messy_rows, rows, without
from tests.support.qa_oracle import RATED


def scores(counts):
    return [row for score, number in counts.items() for row in rows(number, **{SCORE: score})]


@pytest.mark.parametrize(
    ("counts", "flags"),
    [
        ({0: 800, 4: 200}, set()),
        ({0: 801, 4: 200}, {"no_rate_share"}),
        ({3: 900, 4: 50, 5: 50}, set()),
        ({3: 901, 4: 50, 5: 50}, {"non_outlier_share"}),
        ({0: 800, 4: 199, None: 1}, {"invalid_score"}),
        ({2: 900, 4: 100, 6: 1}, {"invalid_score", "non_outlier_share"}),
        ({0: 9, 1: 1}, {"no_rate_share", "non_outlier_share", "network_without_rates"}),
    ],
)
def test_both_sides_of_each_threshold(qa, counts, flags):
    checked = assert_equals_the_oracle(qa, "int_combined", scores(counts))

    assert (checked.flags.keys(), checked.status) == (flags, "flagged" if flags else "pass")


def test_a_share_that_prints_as_the_threshold_still_flags(qa):
    checked = qa.check("int_combined", scores({0: 4001 * 4 + 1, 4: 4001}))

    assert "(80.00%), above 80%" in checked.flags["no_rate_share"]


def test_networks_go_by_id_and_are_ranked(qa):
    table = (
        rows(1)
        + rows(2, network_id=2)
        + rows(1, network_id=2, network_name="Old")
        + rows(9, network_id=3, **{SCORE: 3})
    )

    checked = qa.check("int_combined_no_whisp", table)

    ranking = [(row["network_id"], row["network_name"]) for row in checked.sections["networks"]["rows"]]
    assert ranking == [("3", "Choice PPO"), ("1", "Choice PPO"), ("2", "Choice PPO")]
    assert checked.flags == {"network_without_rates": "1 network with no non-outlier rate: Choice PPO (3) of Payer 76."}


def test_a_non_finite_rate_is_counted_and_rates_nothing(qa):
    table = rows(2, payer_negotiated_rate=math.nan) + rows(1, hospital_per_diem_rate=-math.inf)

    checked = assert_equals_the_oracle(qa, "int_combined_raw", table)

    assert checked.figures["overview"][()]["rated_rows"] == 1
    assert checked.flags["non_finite_rate"].endswith("payer_negotiated_rate (2); hospital_per_diem_rate (1).")


def test_filters_hide_no_rows(qa):
    table = rows(5) + rows(2, provider_type="ASC") + rows(1, payer_id="7")

    checked = qa.check("rate_object_space", table, provider_types=["Hospital"], filter_payer_ids=[76])

    assert checked.result["row_count"] == 8
    assert [flag["message"] for flag in checked.result["flags"]] == [
        "2 rows with a provider_type outside the build's filter: ASC (2).",
        "1 row with a payer_id outside the build's filter: Payer 7 (1).",
    ]


IDS = ["provider_type", "provider_id", "network_id", "billing_code", "billing_code_type"]
NEEDED = {
    "rate_object_space": [*IDS, "payer_id", "bill_type"],
    "int_combined_raw": [*IDS, "payer_id", RATED[0]],
    "int_combined": [*IDS, "network_name", SCORE, "canonical_method_rate_type"],
}


@pytest.mark.parametrize(("checkpoint", "lost"), [(name, lost) for name, needed in NEEDED.items() for lost in needed])
def test_without_any_one_column_no_figure_is_wrong(qa, checkpoint, lost):
    table = messy_rows("lost", 100)
    whole = assert_equals_the_oracle(qa, checkpoint, table).figures

    checked = qa.check(checkpoint, table, without(lost))

    assert checked.flags["missing_column"].startswith(f"No column {lost}.")
    kept = [
        (value, whole[section][segment][figure])
        for section, segments in checked.figures.items()
        for segment, figures in segments.items()
        for figure, value in figures.items()
        # A default family is whichever of its columns exist.
        if value is not None and not (lost in RATED and "fill" in section)
    ]
    assert kept
    assert all(value == right for value, right in kept)


@pytest.mark.parametrize("checkpoint", CHECKPOINTS[::2])
def test_a_table_of_something_else_still_gets_a_report(qa, checkpoint):
    checked = qa.check(checkpoint, [{"other": "x"}], {"other": "VARCHAR"})

    assert (checked.status, checked.result["row_count"]) == ("failed", 1)
    assert all(f"No column {name}." in checked.markdown for name in IDS)


def test_too_many_segments_are_refused(qa, monkeypatch):
    monkeypatch.setattr("qa.checks.scan.MOST_SEGMENTS", 20)

    assert "more than 20 segments" in qa.check("rate_object_space", messy_rows(1)).flags["unreadable_table"]


def test_configuration_renames_columns_and_moves_thresholds(qa, configure):
    configure(f"columns: {{{SCORE}: 'the \"score'}}\nthresholds: {{no_rate_share: 0.3}}")
    table = [row | {'THE ""SCORE': row[SCORE]} for row in scores({0: 4, 4: 6})]
    types = without(SCORE) | {'THE ""SCORE': "INTEGER"}

    checked = qa.check("int_combined", table, types)

    assert checked.flags == {"no_rate_share": "No rate in 4 of 10 rows (40.00%), above 30%."}
    assert "score 0 in more than 30% of rows" in checked.markdown


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("thresholds: {no_rate_share: 80}", "thresholds.no_rate_share"),
        ("thresholds: {no_rate: 0.5}", "thresholds.no_rate"),
        ("columns: {provider: npi}", "columns.provider: no such role"),
        ("raw_families: [other]", "no family other"),
        ("checks: [{name: drift, checkpoints: claims, fail_when: x}]", "the name drift is taken"),
        ("checks: [{name: mine, checkpoints: final, fail_when: x}]", "no checkpoint final"),
        ("waivers: [{flag: drfit, reason: x, until: 2030-01-01}]", "no flag drfit"),
        ("waivers: [{flag: drift, reason: x}]", "until: it is missing"),
        ("checkpoints: {mine: {table: a, like: final}}", "mine.like"),
        ("checks: [{name: m, checkpoints: claims, fail_when: x, figures: {baseline_n: n}}]", "baseline_n is taken"),
        ("thresholds: {rate_jump_factor: 0.5}", "thresholds.rate_jump_factor"),
        ("checkpoints: {mine: {table: 'a.{0}', like: int_combined}}", "mine.table"),
        ("payer_thresholds: {7: {drift_distinct_share: 1}}", "payer_thresholds.7"),
        ("checks: []\nchecks: []", "the key checks occurs twice"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        ("colums: {}", "colums: no such key"),
        ("- a list", "must hold a mapping"),
        ("a: [", "isn't valid YAML"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(qa, configure, text, problem):
    configure(text)

    with pytest.raises(ConfigError, match=problem):
        qa.check("int_combined", rows())
