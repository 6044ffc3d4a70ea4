"""Real CLD names, and what a team can configure."""

import pytest

from qa.config import CHECKPOINTS
from qa.run import run_direct
from tests.support.qa_builds import SCORE, TYPES, rows, without
from tests.support.qa_months import month, of_payer, repriced, scaled

FINAL, BRIT = "int_combined", "int_combined_brit"
FOREVER = {"reason": "Not posted yet", "until": "2999-01-01"}


def unrated(*networks):
    return [row | {SCORE: 0} if row["network_id"] in networks else row for row in month()]


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_the_documented_names_and_provider_types_pass(qa, checkpoint):
    other = {"network_name": "payer_network_name", "canonical_method_rate_type": "canonical_rate_type"}
    table = [{other.get(name, name): value for name, value in row.items()} for row in month()]
    types = {other.get(name, name): kind for name, kind in TYPES.items() if not name.startswith("cstm_")}

    checked = qa.check(checkpoint, table, types)

    assert checked.flags == {}
    assert ("Not checked: the family cstm_imputation" in checked.notes) == (checkpoint == BRIT)


def test_a_subtype_is_outside_a_build_of_other_types(qa):
    checked = qa.check(FINAL, month(), provider_types=["Hospital", "Imaging"])

    assert [segment["name"] for segment in checked.flag("outside_filter")["segments"]] == ["PhysicianGroup"]


def test_a_family_s_pattern_takes_every_column_of_numbers(qa):
    wide = {f"hospital_m{n}_gc_hosp_perc_to_dol": "FLOAT8" for n in range(36)}
    table = [rows()[0] | dict.fromkeys(wide) | {name: 5.0, "hospital_why_perc_to_dol": "words"} for name in wide]

    checked = qa.check(BRIT, table, TYPES | wide | {"hospital_why_perc_to_dol": "VARCHAR"})

    assert checked.figures["rate_family_fill"]["hospital_transformation",]["filled_rows"] == 36


def test_an_optional_column_is_noted_unless_the_team_named_it(qa, configure):
    checked = qa.check(FINAL, month(), without("roid", "canonical_rate", "payer_name"))
    assert checked.status == "pass"
    assert all(f"there is no column {name}." in checked.notes for name in ("roid", "canonical_rate", "payer_name"))

    configure(columns={"roid": "rate_id"}, families={"cstm_imputation": ["custom_*"]})
    flags = qa.check(BRIT, month()).result["flags"]
    assert [flag["message"].partition(".")[0] for flag in flags] == ["No column custom_*", "No column rate_id"]


def test_the_lowest_non_outlier_score_is_a_setting_and_changing_it_is_no_drift(qa, configure):
    table = rows(2000, **{SCORE: 2}) + rows(1)
    assert list(qa.check(FINAL, table).flags) == ["non_outlier_share"]

    configure(thresholds={"non_outlier_score": 2})
    checked = qa.check(FINAL, repriced(table, 1))

    assert (checked.flags, checked.result["coverage"]["rows"]) == ({}, 2001)
    assert "the baseline counts other scores" in checked.notes


def test_changing_a_family_is_no_drift(qa, configure):
    qa.check(BRIT, rows(2000))

    configure(families={"payer_raw": ["payer_percentage_rate"]})

    assert qa.check(BRIT, repriced(rows(2000), 1)).flags == {}


@pytest.mark.parametrize("segment", ["Payer 21 HMO", "4", "Payer 21", "21"])
def test_a_waiver_covers_its_segment_and_no_other(qa, configure, segment):
    configure(waivers=[{"flag": "network_without_rates", "segment": segment, **FOREVER}])

    waived, another = qa.check(FINAL, unrated(4), strict=True, baseline="none"), qa.check(FINAL, unrated(1, 4))

    assert (waived.status, waived.summary.causes) == ("pass", [])
    assert "Waived: Not posted yet (until 2999-01-01)" in waived.markdown
    assert "Not posted yet" in (waived.folder / "overview.html").read_text()
    assert another.status == "flagged"
    assert [cause["segment"] for cause in another.summary.cause_details] == ["Payer 7 PPO (1)"]


def test_thresholds_for_one_payer(qa, configure):
    qa.check(FINAL, month())
    configure("payer_thresholds:\n  7: {rate_shift_change: 0.5}\n  Payer 30: {no_rate_share: 0.2}\n  Payr 21: {}")
    table = [row | {SCORE: 0} if row["billing_code"] < "104" else row for row in scaled(month(), 1.3, bool)]

    checked = qa.check(FINAL, table)

    assert [segment["name"] for segment in checked.flag("rate_shift")["segments"]] == ["Payer 21", "Payer 30"]
    assert checked.flags["no_rate_share"] == "Payer 30: no rate in 40 of 120 rows (33.33%), above 20%."
    assert "payer_thresholds names no payer of this table: Payr 21." in checked.result["notes"]


def test_a_payer_s_id_is_read_as_written(qa, configure):
    table = [row | {"payer_id": "076"} for row in month(networks=[5])]
    qa.check(FINAL, table)
    configure("waivers:\n- {flag: rate_shift, segment: 076, reason: Known, until: 2999-01-01}")

    assert qa.check(FINAL, scaled(table, 2, bool)).status == "pass"


@pytest.mark.parametrize("same_rows", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_team_s_own_checkpoint(qa, configure, same_rows):
    own = {"table": "prod_{version}_{sub_version}", "like": FINAL, "same_rows": same_rows}
    configure(
        checkpoints={"prod": own}, checks=[{"name": "big", "checkpoints": "prod", "fail_when": "canonical_rate > 9e3"}]
    )
    for number, table in (("1", repriced(month(), 1)), ("2", scaled(repriced(month(), 2), 100, of_payer("7"))[1:])):
        for checkpoint in CHECKPOINTS:
            qa.load(f"tmp_{checkpoint}_{number}", repriced(month(), int(number)), TYPES)
        source = qa.load(f"prod_v1_{number}", table, TYPES)

        outcome = run_direct(qa.settings, checkpoint="all", version="v1", sub_version=number, **source)

    flagged = {summary.checkpoint: summary.codes for summary in outcome.summaries if summary.flags}
    assert flagged == {"prod": ["rate_shift", "big", *(["row_count_changed"] if same_rows else []), "rates_changed"]}
    assert outcome.flat()["causes"][0].startswith("Payer 7's rates are 100 times those at int_combined (239 rows,")


def test_a_checkpoint_without_like_has_only_the_checks_that_fit_any_table(qa, configure):
    rule = {"name": "no_name", "checkpoints": "providers", "fail_when": "name IS NULL"}
    configure(checkpoints={"providers": {"description": "One row for each provider"}}, checks=[rule])
    types = {"npi": "VARCHAR", "name": "VARCHAR"}

    first = qa.check("providers", [{"npi": "1", "name": "A"}], types, baseline="none")
    second = qa.check("providers", [{"npi": 1, "name": None}], types | {"npi": "BIGINT"})

    assert (first.flags, list(second.flags)) == ({}, ["schema_changed", "no_name"])
    assert "One row for each provider" in (first.folder / "overview.html").read_text()
    assert first.summary.missing_checkpoints == list(CHECKPOINTS)


def test_a_build_needs_no_checkpoint_that_is_not_required(qa, configure):
    configure(checkpoints={name: {"required": False} for name in CHECKPOINTS[:-1]})

    source = qa.load(f"tmp_{FINAL}_2026_01", month(), TYPES)

    assert qa.run("all", baseline="none", **source).summary.verdict == "release"


def test_a_stage_may_be_allowed_to_change_rates(qa, configure):
    configure(checkpoints={FINAL: {"same_rates": False}})
    build = {"sub_version": "2026_01", "build_id": "b"}
    qa.check(CHECKPOINTS[3], month(), **build)

    assert qa.check(FINAL, scaled(month(), 0.92, bool), **build).flags == {}
