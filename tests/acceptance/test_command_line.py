import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.ledger import NPI, PHARMACIES, claim, uuid, write

HEADLINES = {
    "revision",
    "in_scope_claims",
    "out_of_scope_claims",
    "canonical_reverts",
    "reversed_claims",
    "non_reversed_claims",
    "gross_value",
    "non_reversed_value",
    "reversal_rate",
    "invalid_records",
    "conflicted_ids",
    "export_path",
}


@pytest.fixture
def run(hippo, tmp_path):
    """Runs on the folders `pharmacies` and `claims`, named as a user in their parent would."""
    write(tmp_path / "pharmacies/list.csv", PHARMACIES)
    write(tmp_path / "claims/a.json", [claim(1)])
    folders = ("--pharmacy-dir", "pharmacies", "--claim-dir", "claims")
    return lambda *options, **expected: hippo("run", "--direct", *folders, *options, cwd=tmp_path, **expected)


@pytest.mark.empty_database
def test_run_and_metrics_give_the_same_headline_figures(run, hippo):
    ran, shown = run("--json", own_process=True).json, hippo("metrics", "--json", own_process=True).json

    assert {name: ran[name] for name in HEADLINES} == {name: shown[name] for name in HEADLINES}
    assert (shown["gross_value"], shown["reversal_rate"]) == ("10.000000", "0.000000000")


@pytest.mark.slow
def test_a_correction_from_start_to_end(run, hippo, tmp_path):
    run()
    write(tmp_path / "claims/a.json", [claim(1, price=1234.5)])
    conflicted = run()

    assert "Claims removed 1 10.00" in " ".join(conflicted.stdout.split())
    assert "--replace" in conflicted.stderr
    assert {"  1, worth 10.00: price 10.000000", "  2, worth 1,234.50: price 1234.500000"} <= set(
        hippo("conflicts").stdout.splitlines()
    )
    assert "1,234.50" in run("--replace", "claims/a.json").stdout
    assert "withdrawals +1 +1,234.50" in " ".join(hippo("diff", 1, 3).stdout.split())
    assert "withdrawn" in hippo("explain", uuid(1)).stdout
    assert hippo("withdraw", "claims/a.json", "--reason", "wrong again", "--json", cwd=tmp_path).json["revision"] == 4
    assert "wrong again" in hippo("revisions", env={"COLUMNS": "200"}).stdout
    assert "agree" in hippo("verify").stdout


def test_markup_and_escapes_stay_text_in_the_terminal(run, hippo, tmp_path):
    write(tmp_path / "pharmacies/list.csv", f"npi,chain\n{NPI},[b]\n")
    write(tmp_path / "claims/[red]\x1b[2J.json", [claim(1, npi="[link=x]<b>")])
    run()
    shown = hippo("explain", uuid(1), env={"COLUMNS": "200"}).stdout

    assert "[red]\\x1b[2J.json" in shown
    assert "[link=x]<b>" in shown


def test_a_malformed_file_is_one_message_and_exit_3(run, hippo, tmp_path):
    write(tmp_path / "claims/b.json", '[{"id": "PRIVATE"},\n {"id": PRIVATE}]')
    failed = run("--json", expect=3)

    assert failed.json["error"]["kind"] == "SourceError"
    assert failed.stderr == f"Error: {failed.json['error']['message']}\n"
    assert failed.stderr.count("\n") == 2
    assert "b.json, line 2, column 9" in failed.stderr
    assert "PRIVATE" not in failed.stderr
    assert hippo("revisions", "--json").json == {"revisions": []}


@pytest.mark.parametrize(
    ("arguments", "environment", "code", "message"),
    [
        (["run", "--direct"], {}, 2, "Name one source"),
        (["run", "--direct", "--claim-dir", "nowhere"], {}, 2, "nowhere doesn't exist"),
        (["run", "--pharmacy-files", "all"], {}, 2, "is not one of"),
        (["metrics"], {}, 2, "no revision yet"),
        (["metrics"], {"HIPPO_WORKERS": "many"}, 2, "HIPPO_WORKERS"),
        (["metrics"], {"HIPPO_DATABASE_URL": "mysql://me:secret@host"}, 2, "can't be parsed"),
        (["db", "migrate"], {"HIPPO_MIGRATION_URL": "mysql://me:secret@host"}, 2, "HIPPO_MIGRATION_URL can't be"),
        (["metrics"], {"HIPPO_DATABASE_URL": "postgresql://me:secret@127.0.0.1:1/db"}, 4, "Can't reach PostgreSQL"),
    ],
)
def test_exit_codes(hippo, arguments, environment, code, message):
    failed = hippo(*arguments, "--json", env=environment, expect=code)

    assert message in failed.stderr
    assert message in failed.json["error"]["message"]
    assert "secret" not in failed.stderr + failed.stdout


@pytest.mark.parametrize(("source", "code"), [("pharmacies", 0), ("nowhere", 2)])
def test_a_reader_that_has_seen_enough_leaves_the_exit_code_alone(run, settings, tmp_path, source, code):
    reading, writing = os.pipe()
    os.close(reading)
    variables = {"HIPPO_HOME": str(settings.home), "HIPPO_DATABASE_URL": settings.migration_url.get_secret_value()}
    command = [Path(sys.executable).with_name("hippo"), "run", "--direct", "--pharmacy-dir", source]

    result = subprocess.run(command, env=os.environ | variables, cwd=tmp_path, stdout=writing, stderr=writing)

    assert result.returncode == code


def test_version(hippo):
    assert hippo("--version").stdout == f"hippo {version('hippo-pipeline')}\n"
