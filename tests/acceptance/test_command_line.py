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


def test_run_and_metrics_give_the_same_headline_figures(run, hippo):
    ran, shown = run("--json").json, hippo("metrics", "--json").json

    assert {name: ran[name] for name in HEADLINES} == {name: shown[name] for name in HEADLINES}
    assert (shown["gross_value"], shown["reversal_rate"]) == ("10.000000", "0.000000000")


def test_a_correction_from_start_to_end(run, hippo, tmp_path):
    run()
    write(tmp_path / "claims/a.json", [claim(1, price=1234.5)])
    conflicted = run()

    assert "Claims retracted 1 10.00" in " ".join(conflicted.stdout.split())
    assert "--replace" in conflicted.stderr
    assert "price * 10.000000 1234.500000" in " ".join(hippo("conflicts").stdout.split())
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

    assert failed.stdout == ""
    assert failed.stderr.count("\n") == 1
    assert "b.json, line 2, column 9" in failed.stderr
    assert "PRIVATE" not in failed.stderr
    assert hippo("revisions", "--json").json == {"revisions": []}


@pytest.mark.parametrize(
    ("arguments", "environment", "code", "message"),
    [
        (["run", "--direct"], {}, 2, "Name one source"),
        (["run", "--direct", "--claim-dir", "nowhere"], {}, 2, "nowhere doesn't exist"),
        (["metrics"], {}, 2, "no revision yet"),
        (["metrics"], {"HIPPO_WORKERS": "many"}, 2, "HIPPO_WORKERS"),
        (["metrics"], {"HIPPO_DATABASE_URL": "mysql://me:secret@host"}, 2, "can't be parsed"),
        (["metrics"], {"HIPPO_DATABASE_URL": "postgresql://me:secret@127.0.0.1:1/db"}, 4, "Can't reach PostgreSQL"),
    ],
)
def test_exit_codes(hippo, arguments, environment, code, message):
    failed = hippo(*arguments, env=environment, expect=code)

    assert message in failed.stderr
    assert "secret" not in failed.stderr
