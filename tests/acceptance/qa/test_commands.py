import json
from pathlib import Path

import pytest

from hippo.storage import open_store
from qa.config import CHECKPOINTS
from qa.synthetic import FAULTS
from tests.support.command import run_here
from tests.support.pages import Page
from tests.support.qa_builds import SCORE, rows, write_parquet


@pytest.fixture
def qa(tmp_path):
    """`hippo qa` on a new home, with no database."""

    def run(*arguments, expect=0, **variables):
        result = run_here(["qa", *arguments], {"HIPPO_HOME": tmp_path / "home"} | variables)
        assert result.code == expect, result.stderr
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


def test_the_demo_finds_what_it_plants(qa, tmp_path):
    demo = qa("demo", "--json")

    folder = Path(demo["report_path"]).parent
    assert {path.name for path in folder.glob("*.md")} == {f"{name}_report.md" for name in CHECKPOINTS}
    found = {(flag["checkpoint"], flag["code"]) for flag in demo["flags"]}
    assert found >= {(fault.checkpoint, code) for fault in FAULTS for code in fault.flags}
    assert "Payer 7: rates x100, first seen at int_combined_raw" in demo["causes"]
    assert len(demo["causes"]) == len(FAULTS)
    assert demo["checkpoints"][0]["status"] == "pass"
    page = Path(demo["report_path"]).read_text()
    assert (page.count("<svg"), Page(page).active_content) == (6, [])
    assert "This build, hospital_raw: 18." in page
    assert "Baseline, in the baseline: 28." in page

    builds = qa("history", "--json")["builds"]
    assert [(build["sub_version"], build["status"]) for build in builds] == [
        ("2026_02", "flagged"),
        ("2026_01", "pass"),
    ]
    assert "Payer 7 PPO" in qa("diff", "demo-2026_01", "demo-2026_02").stdout
    assert qa("diff", "demo-2026_01", "demo-2026_02", "--json")["median_ratio"] == pytest.approx(100)
    assert "rate_shift" in qa("accept", "demo-2026_02", "--reason", "Agreed with the payer").stdout
    assert qa("history", "--json")["builds"][0]["accepted"]["reason"] == "Agreed with the payer"
    assert not (tmp_path / "home" / "postgres").exists()


def test_exit_codes_and_reports_on_s3(qa, tmp_path, s3_url):
    write_parquet(tmp_path / "tmp_int_combined_2026_01.parquet", rows(3, **{SCORE: 0}))
    run = ("run", "--direct", "--json", "--version", "v2_4", "--parquet-dir", tmp_path, "--checkpoint")

    flagged = qa(*run, "int_combined", HIPPO_QA_REPORT_URL=s3_url)
    strict = qa(*run, "int_combined", "--strict", expect=3, HIPPO_QA_REPORT_URL=s3_url)
    everything = qa(*run, "all", expect=3, HIPPO_QA_REPORT_URL=s3_url)

    assert flagged == strict
    assert (flagged["checkpoint"], flagged["status"], flagged["row_count"]) == ("int_combined", "flagged", 3)
    assert flagged["flags"][0].keys() >= {"code", "message", "segments", "query"}
    assert b"FLAGGED" in open_store(s3_url).read(flagged["report_path"].removeprefix(f"{s3_url}/"))
    assert everything["status"] == "failed"
    assert [each["status"] for each in everything["checkpoints"]] == ["failed"] * 4 + ["flagged"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "Pass --version"),
        (["--version", "v1", "--checkpoint", "final"], "int_combined_no_whisp"),
        (["--version", "v1", "--parquet-dir", "a", "--db-conn-name", "b"], "not both"),
        (["--version", "v1", "--direct"], "HIPPO_CONN_TRINO_DEFAULT"),
    ],
)
def test_a_wrong_call_exits_2_and_says_what_to_pass(qa, arguments, advice):
    assert advice in qa("run", *arguments, expect=2).stderr
