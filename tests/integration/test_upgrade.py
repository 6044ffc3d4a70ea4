"""A home written by 0.2.0 opens whole, and answers as that version did. tests/fixtures/release_0_2_0 holds both."""

import gzip
import json
import lzma
import re
import shutil
import subprocess
import tarfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from hippo import audit
from hippo.db.migrate import migrate
from hippo.errors import ConfigError
from tests.fixtures.release_0_2_0 import answers
from tests.support.ledger import Ledger, claim

pytestmark = pytest.mark.empty_database
FIXTURE = Path(answers.__file__).parent
RECORDED = json.loads(lzma.decompress((FIXTURE / "answers.json.xz").read_bytes()))
BEFORE, AFTER = RECORDED["before"], RECORDED["after"]
LATEST = len(BEFORE["revisions"])
OF_THE_MOMENT = {"published_at", "fingerprint"}


def unpack(settings):
    with tarfile.open(FIXTURE / "home.tar.gz") as archive:
        archive.extractall(settings.home, filter="data")
    return settings


def as_owner(settings, script):
    with psycopg.connect(settings.migration_url.get_secret_value()) as db:
        cursor = db.execute(script)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def old(new_settings):
    """The home and its database, before any later version has touched them."""
    settings = unpack(new_settings(actor="operator"))
    as_owner(settings, gzip.decompress((FIXTURE / "database.sql.gz").read_bytes()))
    return settings


@pytest.fixture
def store_only(new_settings):
    settings = unpack(new_settings(actor="operator"))
    shutil.rmtree(settings.home / "output")
    return settings


def as_recorded(answer, recorded, ignoring=()):
    """The answer without the keys that later versions added, and with the recorded value of each that is ignored."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {
            key: value if key in ignoring else as_recorded(answer.get(key, "absent"), value, ignoring)
            for key, value in recorded.items()
        }
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return [as_recorded(*pair, ignoring) for pair in zip(answer, recorded, strict=True)]
    return answer


def assert_same(answer, recorded, ignoring=(), where=""):
    assert as_recorded(answer, recorded, ignoring) == recorded, where


def assert_same_view(name, answer, recorded, ignoring=(), where=""):
    assert answer["columns"][: len(recorded["columns"])] == recorded["columns"], "new columns go last"
    rows = recorded["rows"]
    if name == "quality.summary":
        rows = without_field_names(rows)
    elif name == "quality.conflicts":  # now numbered and dated by first arrival
        numbers = Counter((row["kind"], row["id"], row["variant"]) for row in answer["rows"])
        assert numbers == Counter((row["kind"], row["id"], row["variant"]) for row in rows), where
        ignoring = {*ignoring, "variant", "since_revision"}
    columns = [column for column in recorded["columns"] if column not in ignoring]

    def comparable(rows):
        return sorted(json.dumps([row[column] for column in columns], sort_keys=True) for row in rows)

    assert comparable(answer["rows"]) == comparable(rows), f"{name} {where}"


def without_field_names(findings):
    counts = Counter()
    for row in findings:
        counts[row["kind"], row["finding"], "" if row["finding"] == "unknown_field" else row["detail"]] += row["count"]
    return [dict(zip(findings[0], (*key, count), strict=True)) for key, count in counts.items()]


def assert_answers_as_released(settings, recorded, ignoring=(), every_view=True):
    """Without `every_view`, the views and diffs are compared at the last revision only."""
    for revision, then in recorded["by_revision"].items():
        in_full = every_view or int(revision) == len(recorded["revisions"])
        now = (answers.of_revision if in_full else answers.of_export)(settings, int(revision))
        for name, view in now.pop("views", {}).items():
            assert_same_view(name, view, then["views"][name], ignoring, f"at revision {revision}")
        for part, answer in now.items():
            assert_same(answer, then[part], ignoring, f"{part} at revision {revision}")
    for part, now in answers.of_ledger(settings).items():
        assert_same(now, recorded[part], ignoring, part)


def exports(settings):
    return {path: path.read_bytes() for path in (settings.home / "output").rglob("*") if path.is_file()}


def assert_carries_on_as_released(settings, every_view=True):
    answers.carry_on(settings, settings.home / "input")
    assert_answers_as_released(settings, AFTER, {*OF_THE_MOMENT, "path", "other_paths"}, every_view)
    assert audit.verify(settings)["problems"] == []


@pytest.mark.slow
def test_it_migrates_verifies_and_carries_on(old):
    written = exports(old)
    assert migrate(old) == ["schema 11"]
    assert audit.verify(old)["problems"] == []
    assert_same_view("quality.run_summaries", answers.view(old, "quality.run_summaries"), BEFORE["runs"])
    assert_answers_as_released(old, BEFORE)
    assert written.items() <= exports(old).items()
    assert not as_owner(old, "SELECT key FROM ledger.runs WHERE cardinality(unannounced) > 0")

    shutil.rmtree(old.home / "output")
    assert_same(answers.of_export(old, LATEST)["csvs"], BEFORE["by_revision"][str(LATEST)]["csvs"])
    assert_carries_on_as_released(old)


@pytest.mark.slow
def test_it_rebuilds_from_the_retained_store_alone(store_only):
    assert audit.rebuild(store_only)["restored_revisions"] == LATEST
    assert_answers_as_released(store_only, BEFORE, {"other_paths"}, every_view=False)  # only runs know those
    assert_carries_on_as_released(store_only, every_view=False)


@pytest.mark.slow
def test_old_exports_verify_against_a_rebuilt_ledger_and_damage_is_still_seen(new_settings):
    settings = unpack(new_settings())
    audit.rebuild(settings)
    assert audit.verify(settings, 2)["problems"] == []

    findings = settings.home / "output" / "2" / "quality.json"
    findings.write_text(findings.read_text().replace("days_supply", "days_supplz"))
    assert any("quality.json" in problem for problem in audit.verify(settings, 2)["problems"])


@pytest.mark.slow
def test_old_files_stay_under_contract_1_and_new_ones_get_the_current_one(old, new_settings):
    migrate(old)
    inputs = old.home / "input"
    again = answers.run(old, inputs / "contract", export=False)
    assert (again.revision, again.new_revision) == (LATEST, False)

    ledger = Ledger(old, inputs / "later")
    spellings = [claim(1, timestamp="2024-03-01 10:00:00 UTC"), claim(2, ndc="000002032301")]
    later = ledger.deliver(claims=[*spellings, claim(3, timestamp="1970-01-01")])
    before = BEFORE["revisions"][-1]
    assert later["in_scope_claims"] == before["in_scope_claims"] + 2
    assert Decimal(later["gross_value"]) == Decimal(before["gross_value"]) + 20
    assert later["invalid_records"] == before["invalid_records"] + 1
    for revision, contract in ((LATEST, 1), (later["revision"], 3)):
        manifest = Path(audit.metrics(old, revision, again=True)["export_path"], "manifest.json")
        assert json.loads(manifest.read_text())["versions"]["source_contract"] == contract
    statuses = [audit.explain(old, answers.event_id(number))["status"] for number in (300, 301, 302, 303)]
    assert statuses == ["invalid", "invalid", "active", "active"]

    joined = answers.run(old, inputs / "failed", export=False)  # 0.2.0 stopped at the BOM inside it
    assert joined.changes["new_claims"] == 2

    restored = new_settings(retained_url=str(old.home / "retained"))
    audit.rebuild(restored)
    assert audit.revisions(restored) == audit.revisions(old)


@pytest.mark.slow
def test_a_users_own_views_and_grants_survive(old):
    names = [name for name in answers.VIEWS if name.startswith("analytics.")]
    as_owner(old, "CREATE SCHEMA mine; GRANT SELECT ON analytics.claims TO pg_monitor")
    for name in names:
        as_owner(old, f"CREATE VIEW {name.replace('analytics', 'mine')} AS SELECT * FROM {name}")
    queries = [f"SELECT whole::text FROM {name.replace('analytics', 'mine')} AS whole ORDER BY 1" for name in names]
    before = [as_owner(old, query) for query in queries]

    migrate(old)

    assert all(before) and [as_owner(old, query) for query in queries] == before
    assert as_owner(old, "SELECT has_table_privilege('pg_monitor', 'analytics.claims', 'SELECT')") == [(True,)]
    assert Ledger(old, None).rows("SELECT count(*) FROM analytics.claims", role="reader") == [(len(before[1]),)]


@pytest.mark.slow
def test_the_migrated_schema_equals_a_fresh_one(old, new_settings, test_cluster):
    def dump(settings):
        options = [
            "--schema-only",
            "--no-privileges",
            "--exclude-schema=models",
            settings.migration_url.get_secret_value(),
        ]
        done = subprocess.run([test_cluster._server.program("pg_dump"), *options], check=True, capture_output=True)
        return re.sub(r"(?m)^\\(un)?restrict .*\n", "", done.stdout.decode())

    def schema(settings):
        """Through a restore, which respells some views, as it has the fixture's."""
        migrate(settings)
        as_owner(restored := new_settings(), dump(settings))
        return dump(restored).splitlines()

    fresh = schema(new_settings())
    assert "CREATE VIEW analytics.claims AS" in fresh
    assert schema(old) == fresh


def test_a_schema_before_9_is_pointed_to_rebuild(old):
    as_owner(old, "DELETE FROM ledger.migrations WHERE name LIKE '0009%'")
    with pytest.raises(ConfigError, match="hippo rebuild"):
        migrate(old)
    assert as_owner(old, "SELECT count(*) FROM ledger.migrations") == [(8,)]
