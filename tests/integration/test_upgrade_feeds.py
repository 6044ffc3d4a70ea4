"""A home with feeds that 0.3.0 wrote. tests/fixtures/release_0_3_0 holds it, and what that version answered."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import psycopg
import pytest

from hippo import audit
from hippo.db.migrate import migrate
from hippo.errors import IntegrityError
from tests.fixtures.release_0_3_0 import make
from tests.support.ledger import Ledger

pytestmark = pytest.mark.empty_database

FIXTURE = Path(make.__file__).parent
RECORDED = json.loads((FIXTURE / "answers.json").read_text())
LATEST = len(RECORDED["revisions"])


def unpacked(settings, with_database):
    with tarfile.open(FIXTURE / "home.tar.gz") as archive:
        archive.extractall(settings.home, filter="data")
    if with_database:
        with psycopg.connect(settings.migration_url.get_secret_value()) as db:
            db.execute(gzip.decompress((FIXTURE / "database.sql.gz").read_bytes()))
    return settings


def schema_version(settings):
    with psycopg.connect(settings.migration_url.get_secret_value()) as db:
        return db.execute("SELECT count(*) FROM ledger.migrations").fetchone()[0]


def assert_upgraded(settings):
    ledger = Ledger(settings, None)
    shutil.rmtree(settings.home / "output")
    *earlier, upgrade = make.answers(settings)
    for now, then in zip(earlier, RECORDED["revisions"], strict=True):
        assert (now["csvs"], now["revision"]["changes"].items() >= then["revision"]["changes"].items()) == (
            then["csvs"],
            True,
        )
        assert {name: now["revision"][name] for name in then["revision"] if name != "changes"}.items() <= then[
            "revision"
        ].items()
        # A claim that comes after its month's close is late now.
        assert now["causes"] == then["causes"] or now["revision"]["revision"] == LATEST
        shown = {
            str(row[0]) for row in ledger.rows("SELECT id FROM analytics.claims", now["revision"]["revision"], "reader")
        }
        assert len(shown) > 2 and not shown & set(RECORDED["ids"])

    assert (upgrade["revision"]["cause"], upgrade["revision"]["conflicted_ids"]) == ("upgrade", 0)
    moved = audit.adjustments(settings, "2024-01")
    assert moved["closed_revision"] == 8
    assert sorted((row["partner_id"], row["value"]) for row in moved["adjustments"] if row["cause"] == "upgrade") == [
        ("0043", 43),
        ("M1", 500),
        ("M2", -50),
        ("M4", -8),
        ("N1", 995),
        ("S1", 100),
    ]


@pytest.mark.slow
def test_only_migrate_converts_and_it_says_what_moved(new_settings, hippo, settings):
    unpacked(settings, with_database=True)
    for command in (["revisions"], ["metrics"], ["rebuild"], ["run", "--direct", "--sample"], ["db", "url"]):
        assert "run `hippo db migrate`" in hippo(*command, expect=2).stderr
    assert schema_version(settings) == 10

    said = hippo("db", "migrate").stdout
    assert "Applied: schema 11, revision 10." in said and "2024-01, feed signed: +995.00" in said
    assert "The closed month 2024-01 moved by +1,580.00" in said
    assert audit.verify(settings)["problems"] == []
    assert_upgraded(settings)
    assert migrate(settings) == []

    # Everything comes again, in other bytes and with other spellings.
    inputs = settings.home / "input"
    for path in inputs.glob("*/*.csv"):
        path.with_name(f"again-{path.name}").write_text(path.read_text().replace("\n00", "\n") + "\n")
    (inputs / "named/again-3.csv").unlink()  # its claim was withdrawn
    before = audit.metrics(settings)
    resent = Ledger(settings, inputs).deliver(feeds=list(map(str, inputs.glob("*.yaml"))))
    assert (resent["revision"], resent["conflicted_ids"]) == (LATEST + 2, 0)
    assert resent["non_reversed_value"] == str(before["non_reversed_value"])
    returned = audit.withdraw(settings, "named/3.csv", "it was right", undo=True)
    assert returned["non_reversed_value"] == before["non_reversed_value"] + 46
    assert audit.explain_in_feed(settings, "named", ["46"])["status"] == "active"

    audit.rebuild(restored := new_settings(retained_url=str(settings.home / "retained")))
    assert audit.revisions(restored) == audit.revisions(settings)


@pytest.mark.slow
def test_it_rebuilds_from_the_retained_store_alone(settings):
    rebuilt = audit.rebuild(unpacked(settings, with_database=False))
    assert (rebuilt["restored_revisions"], rebuilt["revision"]) == (LATEST, LATEST + 1)
    assert "2024-01, feed signed: +995.00 (claims: +1)." in rebuilt["notes"]
    assert_upgraded(settings)
    assert audit.rebuild(settings)["revision"] == LATEST + 1


@pytest.mark.slow
def test_a_migration_that_lacks_a_retained_file_changes_nothing(settings):
    files = unpacked(settings, with_database=True).home / "retained/files"
    next(path for path in files.iterdir() if b"N3," in path.read_bytes()).unlink()
    with pytest.raises(IntegrityError, match=r"signed/2\.csv\) is missing"):
        migrate(settings)
    assert schema_version(settings) == 10


@pytest.mark.slow
def test_its_resolutions_outlive_a_purge(settings, new_settings):
    migrate(unpacked(settings, with_database=True))
    assert audit.purge(settings, "past their time", older_than="0 days")["new_revision"]
    audit.rebuild(restored := new_settings(retained_url=str(settings.home / "retained")))
    assert audit.revisions(restored) == audit.revisions(settings)
