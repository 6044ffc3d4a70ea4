"""Across the checkpoints of a build, and across builds."""

import json
from itertools import permutations

import pytest

from hippo.errors import ConfigError
from qa import publish, run
from qa.config import CHECKPOINTS
from qa.outcome import QaFailed
from qa.request import DEMO_SCHEMA
from tests.support.qa_builds import TYPES, rows

SPINE, RAW, FINAL = "rate_object_space", "int_combined_raw", "int_combined"
BUILD = {"sub_version": "2026_01", "build_id": "b1", "baseline": "none"}
TWO_NETWORKS = rows(3) + rows(2, network_id=2)


def providers(number):
    return [row for index in range(number) for row in rows(provider_id=f"p{index}")]


def stored_flags(folder):
    results = (json.loads(path.read_text()) for path in folder.glob("*_result.json"))
    return {
        result["checkpoint"]: [flag["message"] for flag in result["flags"]] for result in results if result["flags"]
    }


@pytest.mark.parametrize("faulty", [RAW, FINAL])
@pytest.mark.parametrize("order", list(permutations([SPINE, RAW, FINAL])))
def test_lost_rows_and_networks_belong_to_the_stage_that_lost_them_in_any_order(qa, order, faulty):
    tables = {SPINE: TWO_NETWORKS, RAW: rows(3) if faulty == RAW else TWO_NETWORKS, FINAL: rows(3)}

    checked = {checkpoint: qa.check(checkpoint, tables[checkpoint], **BUILD) for checkpoint in order}

    before, network = SPINE if faulty == RAW else RAW, "Choice PPO (2) of Payer 76"
    assert checked[before].status == "pass"
    assert stored_flags(checked[SPINE].folder) == {
        faulty: [
            f"The row count went from 5 at {before} to 3 at {faulty}. {network}: went from 2 to 0 rows.",
            f"{faulty} lacks 1 network of {before}: {network}.",
        ]
    }
    assert checked[order[-1]].summary.causes == [
        f"{network} is missing, after 2 rows (2 rows, since 2026_01), first seen at {faulty}"
    ]
    assert "FLAGGED" in (checked[SPINE].folder / f"{faulty}_report.md").read_text()


def test_a_strict_run_fails_for_a_later_stage_s_fault_that_only_it_could_show(qa):
    qa.check(FINAL, rows(3), strict=True, **BUILD)
    source = qa.load(f"tmp_{SPINE}_2026_01", rows(5), TYPES)

    with pytest.raises(QaFailed, match=r"(?m)^int_combined flagged \(row_count_changed\)") as raised:
        run.run_direct(qa.settings, version="v1", strict=True, **source, **BUILD)

    assert raised.value.outcome.status == "pass"


@pytest.mark.parametrize("order", list(permutations([SPINE, FINAL])))
def test_a_network_that_appears_is_not_missing(qa, order):
    tables = {SPINE: rows(5), FINAL: TWO_NETWORKS}

    assert [qa.check(checkpoint, tables[checkpoint], **BUILD).flags for checkpoint in order] == [{}, {}]


def test_checking_all_again_after_a_repair_leaves_no_flag(qa):
    qa.check(FINAL, rows(3), **BUILD)
    for checkpoint in CHECKPOINTS:
        source = qa.load(f"tmp_{checkpoint}_2026_01", TWO_NETWORKS, TYPES)

    assert run.run_direct(qa.settings, checkpoint="all", version="v1", **source, **BUILD).status == "pass"


def test_a_checkpoint_that_finishes_during_the_write_is_seen(qa, monkeypatch):
    write_report = publish.write_report

    def finish_another_first(*arguments):
        monkeypatch.setattr(publish, "write_report", write_report)
        assert qa.check(SPINE, rows(5), **BUILD).flags == {}
        return write_report(*arguments)

    monkeypatch.setattr(publish, "write_report", finish_another_first)
    checked = qa.check(FINAL, rows(4), **BUILD)

    assert list(checked.flags) == ["row_count_changed"]
    assert "2 of 5" in (checked.folder / "overview.html").read_text()


@pytest.mark.parametrize(("now", "drifts"), [(1_080, False), (1_079, True), (1_700, False), (2_000, True)])
def test_rows_drift_when_they_fall_by_a_tenth_or_grow_by_half(qa, configure, now, drifts):
    configure(thresholds={"drift_rows": 100})  # a tenth of the default, for tables a tenth the size
    qa.check(SPINE, rows(1_200))

    assert ("drift" in qa.check(SPINE, rows(now)).flags) == drifts


@pytest.mark.parametrize(("now", "drifts", "noted"), [(95, 0, 0), (94, 1, 0), (125, 0, 0), (126, 0, 1)])
def test_fewer_providers_are_drift_and_many_more_are_a_note(qa, now, drifts, noted):
    qa.check(SPINE, providers(100))

    checked = qa.check(SPINE, providers(now))

    assert ("drift" in checked.flags, "providers rose from 100" in checked.notes) == (drifts, noted)


def test_the_baseline_is_the_latest_sound_build_like_this_one(qa):
    first = qa.check(SPINE, rows(), build_id="first")
    qa.check(SPINE, rows(), build_id="right", version="v0")
    qa.check(SPINE, rows(), **BUILD)
    qa.check(FINAL, [], **BUILD)
    qa.check(SPINE, rows(), schema_name="other_")
    qa.check(SPINE, rows(), schema_name=DEMO_SCHEMA)
    qa.check(SPINE, rows(), filter_payer_ids=["76"])
    qa.check(SPINE, rows(), provider_types=["Hospital"])

    assert qa.check(SPINE, rows()).baseline == "right"
    assert "no earlier build has the same schema prefix and filters" in first.notes


def test_a_named_baseline(qa):
    qa.check(SPINE, providers(10), build_id="golden", schema_name="other_")
    qa.check(SPINE, rows(), build_id="demo", schema_name=DEMO_SCHEMA)
    qa.check(SPINE, rows())

    assert "lost providers, from 10 in m" in qa.check(SPINE, rows(), baseline="golden").flags["drift"]
    assert "golden has no figures for int_combined" in qa.check(FINAL, rows(), baseline="golden").notes
    for name in ("demo", "misspelt"):
        with pytest.raises(ConfigError, match="hippo qa history"):
            qa.check(SPINE, rows(), baseline=name)


def test_a_damaged_result_does_not_stop_later_builds(qa):
    qa.check(SPINE, rows(), build_id="sound")
    (qa.check(SPINE, rows()).folder / f"{SPINE}_result.json").write_text("{")

    assert qa.check(SPINE, rows()).baseline == "sound"
