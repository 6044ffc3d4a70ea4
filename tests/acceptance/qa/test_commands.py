import json
from pathlib import Path

import pytest

from hippo.storage import open_store
from qa.config import CHECKPOINTS, STAGES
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


@pytest.mark.slow
def test_the_demo_finds_what_it_plants(qa, tmp_path):
    demo = qa("demo", "--json")

    folder = Path(demo["report_path"]).parent
    assert {path.name for path in folder.glob("*.md")} == {f"{name}_report.md" for name in CHECKPOINTS}
    found = {(flag["checkpoint"], flag["code"]) for flag in demo["flags"]}
    assert found >= {(fault.checkpoint, code) for fault in FAULTS for code in fault.flags}
    assert demo["headline"].startswith("Do not release: Payer 7's rates are 100 times January's")
    assert [cause["rows"] for cause in demo["cause_details"]] == sorted(
        (cause["rows"] for cause in demo["cause_details"]), reverse=True
    )
    assert sorted(cause["checkpoint"] for cause in demo["cause_details"]) == sorted(it.checkpoint for it in FAULTS)
    assert demo["checkpoints"][0]["status"] == "pass"
    page = Path(demo["report_path"]).read_text()
    assert (page.count("<svg"), Page(page).active_content) == (6, [])
    assert "<h1>Do not release: Payer 7" in page
    assert all(description in page for description in STAGES.values())

    builds = qa("history", "--json")["builds"]
    assert [(build["sub_version"], build["verdict"]) for build in builds] == [
        ("2026_02", "hold"),
        ("2026_01", "release"),
        ("2025_12", "release"),
    ]
    assert qa("diff", "demo-2025_12", "demo-2026_01", "--json")["changed"] > 10_000, "the clean month has churn"
    assert "Payer 7 PPO" in qa("diff", "demo-2026_01", "demo-2026_02").stdout
    assert qa("verdict", "demo-2026_01").stdout.startswith("Release: ")
    assert qa("verdict", "demo-2026_02", "--json", expect=3)["verdict"] == "hold"
    assert qa("accept", "demo-2026_02", "--cause", 1, "--reason", "A new contract").stdout.startswith(
        "Do not release: Payer 3"
    )
    assert qa("accept", "demo-2026_02", "--reason", "Agreed with the payer").stdout.startswith("Release: 7 causes")
    assert qa("verdict", "demo-2026_02", "--json")["accepted"]["reason"] == "Agreed with the payer"
    assert not (tmp_path / "home" / "postgres").exists()


def test_exit_codes_and_reports_on_s3(qa, tmp_path, s3_url):
    write_parquet(tmp_path / "tmp_int_combined_2026_01.parquet", rows(3, **{SCORE: 0}))
    run = (
        "run",
        "--direct",
        "--json",
        "--version",
        "v2_4",
        "--parquet-dir",
        tmp_path,
        "--baseline",
        "none",
        "--checkpoint",
    )

    flagged = qa(*run, "int_combined", HIPPO_QA_REPORT_URL=s3_url)
    strict = qa(*run, "int_combined", "--strict", expect=3, HIPPO_QA_REPORT_URL=s3_url)
    everything = qa(*run, "all", expect=3, HIPPO_QA_REPORT_URL=s3_url)

    assert flagged == strict
    assert (flagged["checkpoint"], flagged["status"], flagged["row_count"]) == ("int_combined", "flagged", 3)
    assert flagged["flags"][0].keys() >= {"code", "message", "segments", "query"}
    assert b"FLAGGED" in open_store(s3_url).read(flagged["report_path"].removeprefix(f"{s3_url}/"))
    assert everything["status"] == "failed"
    assert [each["status"] for each in everything["checkpoints"]] == ["failed"] * 4 + ["flagged"]


def test_the_month_is_the_folder_s_only_one_and_is_always_printed(qa, tmp_path):
    run = ("run", "--direct", "--version", "v1", "--parquet-dir", tmp_path, "--checkpoint", "int_combined")
    for name in ("int_combined", "int_combined_raw"):
        write_parquet(tmp_path / f"tmp_{name}_2026_02.parquet", rows())
    assert "sub-version 2026_02" in qa(*run).stdout

    write_parquet(tmp_path / "tmp_int_combined_2026_01" / "0.parquet", rows())

    assert "several months: 2026_01; 2026_02. Pass --sub-version" in qa(*run, expect=2).stderr
    assert qa(*run, "--sub-version", "2026_01", "--json")["sub_version"] == "2026_01"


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
