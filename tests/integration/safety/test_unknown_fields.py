"""A JSON key can be a person's name or a claim's ID. Everyone gets the count, and only the writer the names."""

import json
from unittest.mock import ANY

import psycopg
import pytest

from hippo.errors import HippoError
from tests.support.ledger import PHARMACIES, claim, revert, uuid

NAMES = ["jane_q_patient", uuid(0xABCDEF), "john_r_member"]
READABLE = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind IN ('r', 'v', 'm', 'p') AND has_any_column_privilege(oid, 'SELECT')
      AND has_schema_privilege(relnamespace, 'USAGE')
      AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
"""


def leaked(text):
    return [name for name in NAMES if name in text.lower()]


@pytest.fixture
def request_with_names(ledger):
    claims = [claim(1, **{NAMES[0]: 1}), claim(2, **{NAMES[0]: 1, NAMES[1]: {}}), claim(3, price="1", **{NAMES[0]: 1})]
    return ledger.request(PHARMACIES, claims, [revert(9, 1, **{NAMES[2]: True})])


@pytest.fixture
def run(request_with_names, hippo):
    kinds = request_with_names.pharmacy_dirs, request_with_names.claim_dirs, request_with_names.revert_dirs
    options = zip(("--pharmacy-dir", "--claim-dir", "--revert-dir"), kinds, strict=True)
    return hippo(
        "run", "--direct", "--parquet", "--json", *(part for flag, (path,) in options for part in (flag, path))
    )


def test_the_names_reach_no_output_export_or_report(run, hippo, settings):
    results = [run, hippo("metrics"), hippo("report"), hippo("qa", "claims", "--direct", expect=ANY), hippo("verify")]
    assert [leaked(result.stdout + result.stderr) for result in results] == [[]] * len(results)

    files = [path for path in settings.home.rglob("*") if path.is_file() and "retained" not in path.parts]
    assert {"quality.json", "1.html"} <= {path.name for path in files}
    assert [path for path in files if leaked(path.read_text(errors="replace"))] == []
    assert "unknown_field" in run.stdout
    assert "unknown_field" in (settings.home / "output" / "1" / "quality.json").read_text()


def test_the_reader_gets_counts_and_the_writer_names(run, ledger):
    counts = "SELECT kind, detail, count FROM quality.summary WHERE finding = 'unknown_field' ORDER BY kind"
    assert ledger.rows(counts, role="reader") == [("claims", "", 4), ("reverts", "", 1)]

    relations = [name for (name,) in ledger.rows(READABLE, role="reader")]
    assert "quality.summary" in relations
    assert [name for name in relations if leaked(str(ledger.rows(f"SELECT * FROM {name}", role="reader")))] == []

    assert {NAMES[0], NAMES[2]} <= set(leaked(str(ledger.rows("SELECT * FROM quality.unknown_fields"))))
    with (
        psycopg.connect(ledger.settings.reader_url.get_secret_value()) as db,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        db.execute("SELECT * FROM quality.unknown_fields")


@pytest.mark.parametrize(
    "content",
    [
        {NAMES[0]: [claim(1), claim(2)]},
        {NAMES[1]: claim(1)},
        [{NAMES[0]: 1, NAMES[2]: 2}],
        [claim(number, price="1", **{NAMES[0]: 1}) for number in range(200)],
    ],
    ids=["wrapped", "keyed by ID", "no known field", "held"],
)
def test_the_names_reach_no_refusal(ledger, content):
    with pytest.raises(HippoError) as refusal:
        ledger.deliver(PHARMACIES, json.dumps(content))
    assert refusal.value.exit_code == 3
    assert leaked(f"{refusal.value} {vars(refusal.value)}") == []
