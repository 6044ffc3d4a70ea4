"""A build's one answer, and accepting its causes."""

import pytest

from hippo.errors import ConfigError, TransientError
from qa import run
from qa.accept import accept_build
from qa.config import CHECKPOINTS, report_store
from qa.history import find_named
from qa.outcome import QaFailed
from tests.support.qa_builds import TYPES
from tests.support.qa_months import month, of_payer, repriced, scaled

NO_WHISP, FINAL = CHECKPOINTS[3:]
SOUND = month(range(9), range(8))


@pytest.fixture(autouse=True)
def two_stages(configure):
    configure(checkpoints={name: {"required": False} for name in CHECKPOINTS[:3]})


def build(qa, number, table, stages=(NO_WHISP, FINAL), **parameters):
    usual = {"sub_version": f"2026_0{number}", "build_id": f"b{number}", "baseline": "none" if number == 1 else None}
    return [qa.check(stage, repriced(table, number), **usual | parameters) for stage in stages][-1]


def verdict(qa, name):
    return find_named(report_store(qa.settings), name).verdict


def test_a_build_is_incomplete_until_its_last_checkpoint_and_then_every_report_says_release(qa):
    first = build(qa, 1, SOUND, [NO_WHISP])
    assert first.markdown.startswith("# Incomplete: no result yet for int_combined\n")

    build(qa, 1, SOUND, [FINAL])

    assert verdict(qa, "b1").answer == "release"
    assert (first.folder / f"{NO_WHISP}_report.md").read_text().startswith("# Release: 2 checkpoints passed")


def test_a_checkpoint_that_ends_in_an_error_takes_back_a_release(qa, monkeypatch):
    released = build(qa, 1, SOUND)

    def outage(*arguments):
        raise TransientError("Trino doesn't answer.")

    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(run, "check_table", outage)
        build(qa, 1, SOUND, [FINAL])

    assert (verdict(qa, "b1").answer, verdict(qa, "b1").missing) == ("incomplete", [FINAL])
    assert "<h1>Incomplete" in (released.folder / "overview.html").read_text()
    assert build(qa, 1, SOUND, [FINAL]).summary.verdict == "release"


@pytest.mark.parametrize(("strict", "status", "answer"), [(True, "flagged", "hold"), (False, "pass", "incomplete")])
def test_nothing_is_released_without_a_baseline_unless_it_is_a_first_build(qa, strict, status, answer):
    checked = build(qa, 2, SOUND, strict=strict)

    assert (checked.status, checked.summary.verdict) == (status, answer)
    assert "--baseline none" in checked.summary.headline
    assert build(qa, 2, SOUND, strict=strict, baseline="none").summary.verdict == "release"


def test_a_baseline_whose_sample_is_damaged_is_none(qa):
    (build(qa, 1, SOUND).folder / "data" / f"{FINAL}_sample.parquet").write_text("PAR1")

    assert list(build(qa, 2, SOUND, strict=True).flags) == ["no_baseline"]


def test_causes_are_ranked_by_rows_and_say_since_when(qa):
    build(qa, 1, SOUND)
    build(qa, 2, small := scaled(SOUND, 100, of_payer("30")))

    checked = build(qa, 3, scaled(small, 1.3, of_payer("7")))

    assert checked.summary.causes == [
        "Payer 7's rates are 1.3 times January's (144 rows, since 2026_03), first seen at int_combined_no_whisp",
        "Payer 30's rates are 100 times January's (72 rows, since 2026_02), first seen at int_combined_no_whisp",
    ]


def test_a_cause_says_so_when_an_earlier_stage_had_no_baseline(qa):
    build(qa, 1, SOUND, [FINAL])

    causes = build(qa, 2, scaled(SOUND, 1.3, of_payer("7"))).summary.causes

    assert causes[0].endswith("at int_combined; int_combined_no_whisp had no baseline, so it may begin earlier")


def test_a_later_stage_s_larger_fault_is_not_taken_for_the_earlier_one(qa):
    build(qa, 1, SOUND)
    build(qa, 2, scaled(SOUND, 1.2, of_payer("7")), [NO_WHISP])
    build(qa, 2, scaled(SOUND, 120, of_payer("7")), [FINAL])

    (small,) = (cause for cause in verdict(qa, "b2").causes if cause.checkpoint == NO_WHISP)

    assert accept_build(qa.settings, "b2", "A new contract", [small.what])["verdict"] == "hold"


def test_causes_are_accepted_one_by_one_and_only_then_is_the_build_a_baseline(qa):
    build(qa, 1, SOUND)
    table = scaled(scaled(SOUND, 1.2, of_payer("7")), 0.7, of_payer("30"))
    build(qa, 2, table)
    for name in ("3", "0", "rate_shift", "Payer 9"):
        with pytest.raises(ConfigError, match=r"nothing was accepted(.|\n)*2\. Payer 30"):
            accept_build(qa.settings, "b2", "Why not", [name])

    one, both = (accept_build(qa.settings, "b2", "A new contract", [name]) for name in ("payer 7", "2"))

    assert (one["headline"], one["can_be_baseline"]) == (
        "Do not release: Payer 30's rates are 0.7 times January's",
        False,
    )
    assert both["headline"] == "Release: 2 causes accepted"
    following = build(qa, 3, table)
    assert (following.baseline, following.summary.verdict) == ("b2", "release")


def test_an_accepted_cause_stays_accepted_next_month_when_the_other_is_repaired(qa):
    build(qa, 1, SOUND)
    build(qa, 2, scaled(renegotiated := scaled(SOUND, 1.2, of_payer("7")), 100, of_payer("30")))
    accept_build(qa.settings, "b2", "A new contract", ["Payer 7"])

    repaired, again = build(qa, 3, renegotiated), build(qa, 4, scaled(renegotiated, 1.2, of_payer("7")))

    assert (repaired.baseline, repaired.summary.headline) == ("b1", "Release: 1 cause accepted")
    assert (again.baseline, again.summary.verdict) == ("b3", "hold")


def test_an_earlier_release_does_not_answer_for_a_later_build_with_its_id_and_no_rows(qa):
    qa.check(FINAL, SOUND[:0], sub_version="2025_12", build_id="nightly")
    build(qa, 1, SOUND, build_id="nightly")
    assert verdict(qa, "nightly").answer == "release"

    qa.check(FINAL, SOUND[:0], sub_version="2026_02", build_id="nightly")
    with pytest.raises(ConfigError, match="2 builds have the ID 'nightly'"):
        verdict(qa, "nightly")


@pytest.mark.parametrize("build_id", [pytest.param("b2", marks=pytest.mark.slow), "a retried job"])
def test_an_approval_covers_the_size_that_was_seen_when_the_month_is_checked_again(qa, build_id):
    build(qa, 1, SOUND)
    build(qa, 2, scaled(SOUND, 1.16, of_payer("7")))
    accept_build(qa.settings, "b2", "A new contract")

    def check_again(factor):
        table, month = scaled(SOUND, factor, of_payer("7")), {"sub_version": "2026_02", "build_id": build_id}
        qa.check(NO_WHISP, table, **month)
        source = qa.load(f"tmp_{FINAL}_2026_02", table, TYPES)
        return run.run_direct(qa.settings, checkpoint=FINAL, version="v1", strict=True, **month, **source)

    assert (check_again(1.17).alerts, verdict(qa, build_id).answer) == ([], "release")
    with pytest.raises(QaFailed, match=r"^Do not release: Payer 7's rates are"):
        check_again(100)
