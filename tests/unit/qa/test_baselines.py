"""Which build a build is compared with, over months of reruns, repairs and backfills."""

import json
import math
import random
import shutil
import tarfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from hippo.errors import ConfigError
from qa.config import report_store
from qa.diff import diff_builds
from qa.history import past_builds
from qa.publish import accept_build
from qa.request import DEMO_SCHEMA, EXAMPLE_SCHEMA
from tests.support.qa_months import month, of_payer, scaled

FINAL = "int_combined"
SOUND = month()
FAULTY = scaled(SOUND, 100, of_payer("7"))


def check(qa, number, table, build_id=None, **parameters):
    """Each call is a new build."""
    build_id = build_id or f"{number}-{len(past_builds(report_store(qa.settings)))}"
    return qa.check(FINAL, table, sub_version=f"2026_{number:02}", build_id=build_id, **parameters)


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


def test_an_acceptance_covers_the_segments_that_a_message_leaves_out(qa):
    check(qa, 1, SOUND, "january")
    stored = check(qa, 2, FAULTY, "february").folder / f"{FINAL}_result.json"
    accept_build(qa.settings, "february", "A new contract")

    result = json.loads(stored.read_text())
    result["flags"][0]["segments"].append({"name": "Payer 99", "finding": "rates x2"})
    stored.write_text(json.dumps(result))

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


def test_a_build_whose_flag_is_waived_is_a_baseline(qa, configure):
    configure(waivers=[{"flag": "rate_shift", "segment": "7", "reason": "Renegotiated", "until": "2999-01-01"}])
    check(qa, 1, SOUND)

    assert check(qa, 2, FAULTY, "february").status == "pass"
    assert check(qa, 3, FAULTY).baseline == "february"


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


def test_results_of_0_2_0_list_and_serve_for_what_they_hold(qa):
    """0.2.0 checked `month()` as 2026_01, flagging its subtypes, and two of its networks as 2026_02."""
    with tarfile.open(Path(__file__).with_name("reports_0_2_0.tar.gz")) as archive:
        archive.extractall(qa.settings.private_folder("qa-reports"), filter="data")
    listed = [past.listing() for past in past_builds(report_store(qa.settings))]
    assert [(each["build_id"], each["status"], len(each["checkpoints"])) for each in listed] == [
        ("old-02", "flagged", 5),
        ("old-01", "flagged", 5),
    ]

    for checkpoint in listed[0]["checkpoints"]:
        same = qa.check(checkpoint, SOUND, sub_version="2026_03", build_id="new")
        assert (same.flags, same.baseline) == ({}, "old-01")
    fewer = qa.check(FINAL, month(codes=range(3)), sub_version="2026_03")

    assert "codes from 12 in 2026_01 to 3" in fewer.flags["drift"]
    assert all(f"Not checked for {code}" in same.notes for code in ("rate_shift", "payer_missing", "schema_changed"))


def test_a_change_of_exactly_a_tenth_is_none(qa):
    check(qa, 1, SOUND)

    assert check(qa, 2, scaled(SOUND, 1.1, bool)).flags == {}
    assert "rate_shift" in check(qa, 2, scaled(SOUND, 1.1001, bool)).flags


@pytest.mark.parametrize(("moved", "flagged"), [(12, False), (13, True)])
def test_more_than_a_tenth_of_a_network_s_rates_must_move(qa, moved, flagged):
    check(qa, 1, SOUND)

    table = scaled(SOUND[:moved], 2, bool) + SOUND[moved:]

    assert ("rate_shift" in check(qa, 2, table).flags) == flagged


def test_the_repair_of_invalid_rates_is_no_shift(qa):
    check(qa, 1, scaled(scaled(SOUND, -1, of_payer("7")), math.nan, of_payer("21")))

    assert check(qa, 2, SOUND).flags == {}
