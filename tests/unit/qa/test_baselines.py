"""Which build a build is compared with, over months of reruns, repairs and backfills."""

import math
import random
import shutil
import tarfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from hippo.errors import ConfigError
from qa.accept import accept_build
from qa.config import report_store
from qa.diff import diff_builds
from qa.history import past_builds
from qa.request import DEMO_SCHEMA, EXAMPLE_SCHEMA
from tests.support.qa_builds import without
from tests.support.qa_months import month, of_payer, repriced, scaled

FINAL = "int_combined"
SOUND = month()
FAULTY = scaled(SOUND, 100, of_payer("7"))


def check(qa, number, table, build_id=None, **parameters):
    """Each call is a new build."""
    build_id = build_id or f"{number}-{len(past_builds(report_store(qa.settings)))}"
    return qa.check(FINAL, repriced(table, number), sub_version=f"2026_{number:02}", build_id=build_id, **parameters)


def test_a_rerun_clears_no_flag_a_lasting_fault_is_flagged_again_and_a_repair_passes(qa):
    check(qa, 1, SOUND, "january")

    runs = [check(qa, 2, FAULTY), check(qa, 2, FAULTY), check(qa, 3, FAULTY), check(qa, 2, SOUND, "repaired")]

    assert [(run.status, run.baseline) for run in runs] == [*[("flagged", "january")] * 3, ("pass", "january")]
    assert check(qa, 4, SOUND).baseline == "repaired"


def test_a_backfill_disturbs_nothing(qa):
    check(qa, 9, SOUND, "september")
    check(qa, 11, SOUND, "november")

    assert check(qa, 10, SOUND).baseline == "september"
    assert check(qa, 3, FAULTY).baseline is None
    assert check(qa, 12, SOUND).baseline == "november"


def test_another_version_of_the_same_month_is_a_baseline(qa):
    check(qa, 1, SOUND, "old version")

    assert check(qa, 1, SOUND, version="v2").baseline == "old version"


def test_an_accepted_build_is_a_baseline_and_nothing_behind_it_counts(qa):
    check(qa, 1, SOUND)
    february = check(qa, 2, FAULTY, "february")

    accept_build(qa.settings, "february", "A new contract")

    assert [(run.status, run.baseline) for run in (check(qa, 3, FAULTY, "march"), check(qa, 4, FAULTY))] == [
        ("pass", "february"),
        ("pass", "march"),
    ]
    assert "A new contract" in (february.folder / "overview.html").read_text()


def test_an_acceptance_does_not_cover_what_a_later_attempt_finds(qa):
    check(qa, 1, SOUND, "january")
    check(qa, 2, FAULTY, "february")
    accept_build(qa.settings, "february", "A new contract")

    check(qa, 2, scaled(FAULTY, 3, of_payer("21")), "february")

    assert check(qa, 3, SOUND).baseline == "january"


def test_a_user_without_an_account_can_accept(qa, monkeypatch):
    check(qa, 1, SOUND, "january")
    monkeypatch.setattr("getpass.getuser", Mock(side_effect=KeyError))
    assert accept_build(qa.settings, "january", "Checked")["accepted"]["actor"].startswith("uid ")


def test_a_table_that_was_repaired_in_place_is_not_found_equal_to_what_it_was(qa):
    check(qa, 1, FAULTY, "faulty")
    check(qa, 1, SOUND, "repaired")
    with pytest.raises(ConfigError, match="Both builds read"):
        diff_builds(qa.settings, "faulty", "repaired", FINAL)


def test_only_a_build_that_exists_once_and_did_not_fail_can_be_accepted(qa):
    check(qa, 1, [], "empty")
    check(qa, 2, SOUND, "twice")
    check(qa, 3, SOUND, "twice")

    for name, reason, advice in [
        *(("empty", "x", "failed"), ("absent", "x", "hippo qa history")),
        *(("twice", "x", "Pass the folder"), ("twice", " ", "--reason")),
    ]:
        with pytest.raises(ConfigError, match=advice):
            accept_build(qa.settings, name, reason)


def test_a_waived_bug_is_no_baseline_so_its_repair_passes(qa, configure):
    configure(waivers=[{"flag": "rate_shift", "segment": "7", "reason": "Known", "until": "2999-01-01"}])
    check(qa, 1, SOUND, "january")

    runs = [check(qa, 2, FAULTY), check(qa, 3, FAULTY), check(qa, 4, SOUND)]

    assert [(run.status, run.baseline, list(run.flags)) for run in runs] == [
        *[("pass", "january", ["rate_shift"])] * 2,
        ("pass", "january", []),
    ]


@pytest.mark.parametrize("any_size", [False, True])
def test_a_waiver_covers_the_size_that_was_first_seen(qa, configure, any_size):
    configure(waivers=[{"flag": "rate_shift", "reason": "Known", "until": "2999-01-01", "any_size": any_size}])
    check(qa, 1, SOUND)
    assert check(qa, 2, scaled(SOUND, 1.2, of_payer("7"))).status == "pass"

    grown = check(qa, 3, FAULTY)

    assert (grown.status == "pass", "has grown since 2026_02" in grown.notes) == (any_size, not any_size)


def test_a_waiver_of_a_cause_covers_its_symptoms(qa, configure):
    outliers = [row | {"canonical_rate_score": 1} if row["network_id"] == 1 else row for row in FAULTY]
    configure(waivers=[{"flag": "rate_shift", "segment": "Payer 7", "reason": "Known", "until": "2999-01-01"}])
    check(qa, 1, SOUND)

    checked = check(qa, 2, outliers)

    assert (checked.status, checked.flags.keys()) == ("pass", {"rate_shift", "network_without_rates", "drift"})


@pytest.mark.slow
def test_twelve_sound_months_raise_nothing(qa):
    draw, providers, arrivals = random.Random(1), set(range(40)), iter(range(40, 999))
    for number in range(1, 13):
        providers -= set(draw.sample(sorted(providers), draw.randint(1, 3)))
        providers |= {next(arrivals) for _ in range(draw.randint(1, 3))}
        level = 1.03 if number >= 5 else 1
        table = month(sorted(providers), range(30), level=level)
        if number >= 8:
            table += month(sorted(providers), range(900, 905), networks=[1, 2], level=level)

        checked = check(qa, number, table)

        assert (checked.flags, checked.baseline is None) == ({}, number == 1)


@pytest.mark.parametrize("build_id", ["january", None])
@pytest.mark.parametrize("other", ["mistyped", "other tables", "tables gone"])
def test_a_run_on_other_tables_leaves_a_build_s_reports_alone(qa, tmp_path, other, build_id):
    finished = qa.check(FINAL, SOUND, sub_version="2026_01", build_id=build_id)
    before = {path: path.read_bytes() for path in finished.folder.rglob("*.*")}
    if other == "other tables":
        shutil.copytree(tmp_path / "tables", tmp_path / other)
    elif other == "tables gone":
        shutil.rmtree(tmp_path / "tables")

    folder = tmp_path / ("tables" if other == "tables gone" else other)
    again = qa.run(FINAL, sub_version="2026_01", build_id=build_id, parquet_dir=str(folder))

    assert again.status == ("pass" if other == "other tables" else "failed")
    assert {path: path.read_bytes() for path in finished.folder.rglob("*.*")} == before
    assert "rate_shift" in check(qa, 2, FAULTY).flags


def test_the_demo_and_the_example_dag_are_not_each_other_s_baselines(qa):
    check(qa, 1, FAULTY, schema_name=DEMO_SCHEMA, version="demo")

    assert check(qa, 2, SOUND, schema_name=EXAMPLE_SCHEMA, version="example").baseline is None


def stored_by(qa, release):
    with tarfile.open(Path(__file__).with_name(f"reports_{release}.tar.gz")) as archive:
        archive.extractall(qa.settings.private_folder("qa-reports"), filter="data")
    return [past.listing() for past in past_builds(report_store(qa.settings))]


def test_results_of_0_2_0_list_and_serve_for_what_they_hold(qa):
    """0.2.0 checked `month()` as 2026_01, flagging its subtypes, and two of its networks as 2026_02."""
    listed = stored_by(qa, "0_2_0")
    assert [(each["build_id"], each["status"], each["verdict"], len(each["checkpoints"])) for each in listed] == [
        ("old-02", "flagged", "hold", 5),
        ("old-01", "flagged", "hold", 5),
    ]

    for checkpoint in listed[0]["checkpoints"]:
        same = qa.check(checkpoint, SOUND, sub_version="2026_03", build_id="new")
        assert (same.flags, same.baseline) == ({}, "old-01")
    fewer = qa.check(FINAL, month(codes=range(3)), sub_version="2026_03")

    assert "lost codes, from 12 in January to 3" in fewer.flags["drift"]
    assert all(f"Not checked for {code}" in same.notes for code in ("rate_shift", "payer_missing", "schema_changed"))
    assert accept_build(qa.settings, "old-01", "Subtypes")["verdict"] == "release"


def test_results_of_0_3_0_keep_their_acceptance_and_their_rates(qa):
    """0.3.0 checked `month()`, then Payer 7's rates x1.3, which was accepted, and then x100. It had no `state`."""
    listed = stored_by(qa, "0_3_0")
    assert [(each["build_id"], each["verdict"], each["can_be_baseline"]) for each in listed] == [
        ("old-03", "hold", False),
        ("old-02", "release", True),
        ("old-01", "release", True),
    ]

    same, faulty = (check(qa, 4, scaled(SOUND, f, of_payer("7")), types=without("state")) for f in (1.3, 130))

    assert (same.flags, same.baseline) == ({}, "old-02")
    assert faulty.findings("rate_shift") == ["Payer 7: rates are 100 times February's"]
    assert accept_build(qa.settings, "old-03", "Right after all")["verdict"] == "release"


def test_the_repair_of_invalid_and_placeholder_rates_is_no_shift(qa):
    table = scaled(scaled(SOUND, -1, of_payer("7")), math.nan, of_payer("21"))
    qa.check(FINAL, [row | {"canonical_rate": 0.01} if row["network_id"] == 5 else row for row in table])

    assert qa.check(FINAL, SOUND).flags == {}
