"""Honest change is released, and a fault is named by the segment that explains it."""

import random

import pytest

from qa.accept import accept_build
from tests.support.qa_builds import TYPES
from tests.support.qa_months import month, of_payer, repriced, scaled

FINAL, BRIT = "int_combined", "int_combined_brit"
SOUND = month(range(15), range(10))
WITH_MEDICARE = TYPES | {"medicare_rate": "FLOAT8"}


def after(qa, table, before=SOUND, checkpoint=FINAL, types=TYPES):
    qa.check(checkpoint, before, types, sub_version="2026_01", baseline="none")
    return qa.check(checkpoint, table, types, sub_version="2026_02")


def first_cause(checked):
    return checked.summary.cause_details[0]["what"]


def changed(where, **values):
    return [row | values if where(row) else row for row in SOUND]


def scattered(table, seed, share, spread):
    draw = random.Random(seed)
    factors = (draw.lognormvariate(0.03, spread) if draw.random() < share else 1 for _ in table)
    return [row | {"canonical_rate": row["canonical_rate"] * next(factors)} for row in table]


def rekeyed(table, where):
    return [row | {"roid": row["roid"][::-1]} if where(row) else row for row in table]


def newcomer(factor):
    joined = {"payer_id": "99", "payer_name": "Payer 99", "network_id": 9, "network_name": "Payer 99 PPO"}
    return SOUND + scaled([row | joined | {"roid": f"9{row['roid']}"} for row in SOUND[:150]], factor, bool)


HONEST = {
    "scatter, with a third of rates moving by over 10%": scattered(SOUND, 1, 0.8, 0.13),
    "a rise of exactly 15%": scaled(SOUND, 1.15, bool),
    "two providers renegotiate": scaled(SOUND, 2, lambda row: row["provider_id"] in ("p1", "p2")),
    "a provider leaves": [row for row in SOUND if row["provider_id"] != "p3"],
    "too few rates to judge": scaled(SOUND[:4], 3, bool) + SOUND[4:],
}


@pytest.mark.parametrize("story", HONEST)
def test_honest_change_raises_nothing(qa, story):
    assert after(qa, HONEST[story]).flags == {}


FAULTS = {
    "The whole build's rates are 1.16 times January's": scaled(SOUND, 1.16, bool),
    "state OH's rates are 100 times January's": scaled(SOUND, 100, lambda row: row["state"] == "OH"),
    "Imaging Center's rates are 0.8 times January's": scaled(
        SOUND, 0.8, lambda row: row["provider_type"] == "Imaging Center"
    ),
    "Payer 7, state TX's rates are 1.3 times January's": scaled(
        SOUND, 1.3, lambda row: (row["payer_id"], row["state"]) == ("7", "TX")
    ),
    "Payer 21's rates are 2 times January's in 10% of cases": scaled(
        SOUND, 2, lambda row: (row["payer_id"], row["billing_code"]) == ("21", "103")
    ),
    "provider p4's rates are 100 times January's": scaled(SOUND, 100, lambda row: row["provider_id"] == "p4"),
    "state CA lost 100% of January's rows": [row for row in SOUND if row["state"] != "CA"],
    "Payer 30 lost 99.3% of January's non-outlier rates": changed(
        lambda row: row["payer_id"] == "30" and row is not SOUND[-1], canonical_rate_score=2
    ),
    "Payer 21 lost 40% of January's non-outlier rates": changed(
        lambda row: row["payer_id"] == "21" and row["billing_code"] < "104", canonical_rate_score=2
    ),
    "Payer 7's provider_id differs from January's for 100% of its roids": [
        row | {"provider_id": row["provider_id"] + ".0"} if row["payer_id"] == "7" else row for row in SOUND
    ],
    "Payer 99's new rates are 98.3 times comparable rates": newcomer(100),
    "The whole build is a copy of January's: no row or rate differs": SOUND,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_one_cause_in_its_own_segment(qa, cause):
    assert [found["what"] for found in after(qa, FAULTS[cause]).summary.cause_details] == [cause]


def test_a_payer_that_joins_at_plausible_prices_is_a_note(qa):
    checked = after(qa, newcomer(1.4))

    assert (checked.flags, checked.summary.build_notes) == ({}, ["New in this build: Payer 99, with 150 rows."])


@pytest.mark.parametrize("factor", [1, 2])
def test_new_keys_hold_a_payer_and_hide_no_change_of_its_rates(qa, factor):
    causes = after(qa, rekeyed(scaled(SOUND, factor, of_payer("7")), of_payer("7"))).summary.cause_details

    expected = {"keys_changed", "implausible_rate"} if factor > 1 else {"keys_changed"}
    assert {(cause["code"], cause["segment"]) for cause in causes} == {(code, "Payer 7") for code in expected}


def test_a_transformed_column_is_compared_and_named(qa):
    before = changed(lambda row: row["billing_code"] < "103", payer_gc_hosp_perc_to_dol=80.0)
    table = changed(lambda row: row["billing_code"] < "103", payer_gc_hosp_perc_to_dol=0.8)

    assert first_cause(after(qa, table, before, BRIT)) == "payer_gc_hosp_perc_to_dol's rates are 0.01 times January's"


@pytest.mark.parametrize(("column", "rate"), [("payer_negotiated_rate", -1), ("payer_gc_hosp_perc_to_dol", 999999.99)])
def test_a_placeholder_is_found_in_any_rate_column_before_scoring(qa, column, rate):
    table = changed(lambda row: (row["state"], row["billing_code"]) == ("TX", "101"), **{column: rate})

    checked = qa.check(BRIT, table, baseline="none")

    assert first_cause(checked) == "state TX has a placeholder rate in 25 of 250 rows (10.00%)"


def test_a_first_build_in_cents_is_far_from_medicare(qa):
    table = [row | {"medicare_rate": row["canonical_rate"] / 200} for row in SOUND]

    checked = qa.check(FINAL, table, WITH_MEDICARE, baseline="none")

    assert first_cause(checked) == "The whole build's new rates are 200 times Medicare's"


@pytest.mark.parametrize(("levels", "held"), [((1.025, 1.051, 1.077), True), ((1, 1.077, 1.077), False)])
def test_a_steady_creep_shows_and_one_rise_of_the_same_size_does_not(qa, levels, held):
    for number, level in enumerate((1, *levels), 1):
        table = scaled(repriced(SOUND, number), level, of_payer("21"))
        checked = qa.check(FINAL, table, sub_version=f"2026_0{number}", build_id=str(number))
        if number < 4:
            accept_build(qa.settings, str(number), "What is accepted for other reasons doesn't hide a creep")

    creep = "Payer 21's rates are 1.08 times January's, after 3 rises in a row (300 rows, since 2026_02)"
    assert [cause.partition(", first seen")[0] for cause in checked.summary.causes] == [creep] * held


def test_rows_that_fall_by_6_percent_a_month(qa, configure):
    configure(thresholds={"drift_rows": 10})
    tables = (repriced([row for row in SOUND if row["roid"][:1] >= "0123"[number]], number) for number in range(3))

    assert [list(qa.check(FINAL, table).flags) for table in tables] == [[], [], ["drift"]]


@pytest.mark.slow
def test_jumps_that_a_segment_has_every_month_become_its_usual_churn(qa):
    def jumped(table, code, factor=2):
        return scaled(table, factor, lambda row: (row["payer_id"], row["billing_code"]) == ("21", str(code)))

    table, statuses = SOUND, []
    for number in range(1, 5):
        table = jumped(table, 100 + number)
        statuses.append(qa.check(FINAL, table, sub_version=f"2026_0{number}", build_id=str(number)).status)
        accept_build(qa.settings, str(number), "This payer reprices a code each month")

    assert statuses == ["pass", "flagged", "flagged", "pass"]
    assert "rate_shift" in qa.check(FINAL, jumped(table, 109, 100), sub_version="2026_05").flags
