"""A database of an earlier schema opens whole."""

import shutil

import psycopg
import pytest

from hippo import audit
from hippo.db import migrate
from hippo.db.connection import database_url
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, Ledger, claim, revert, uuid

SCHEMA_5_TOTALS = """
    CREATE TEMPORARY VIEW held AS
    SELECT revision, coalesce(lead, open_end()) AS next, claims.*
    FROM (SELECT revision, lead(revision) OVER (ORDER BY revision) FROM revisions) AS steps
    JOIN claims ON from_revision <= revision AND to_revision > revision;

    INSERT INTO daily_totals
    SELECT timestamp::date, npi, count(*), sum(reversed::int), sum(price), sum(price * reversed::int), revision, next
    FROM held GROUP BY 1, 2, revision, next;

    INSERT INTO monthly_totals
    SELECT date_trunc('month', timestamp), revision, next, count(*), ndc, npi, sum(price), sum(quantity)
    FROM held WHERE NOT reversed GROUP BY 1, 2, 3, ndc, npi;
"""
TABLES = """
    SELECT oid::regclass::text AS name FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('evidence', 'ledger')
      AND relname NOT IN ('migrations', 'daily_totals', 'monthly_totals')
    ORDER BY oid
"""


@pytest.fixture
def history(ledger, settings):
    claims = [claim(1), claim(2, npi=OTHER_NPI), claim(3, timestamp="2024-04-09"), claim(4, price=7)]
    ledger.deliver(PHARMACIES, claims, [revert(100, 3), revert(101, 9)], export=True)
    ledger.deliver(claims=[claim(1, price=11), claim(9)], reverts=[revert(102, 1), revert(103, 3)], export=True)
    audit.resolve(settings, uuid(1), 2, "confirmed")
    ledger.deliver(f"npi,chain\n{NPI},renamed\n", export=True)
    audit.metrics(settings, 3)
    return ledger


@pytest.fixture
def old(history, new_settings, monkeypatch):
    """The same history, as schema 5 stored it."""
    old = Ledger(new_settings(), history.folder / "later")
    shutil.copytree(history.settings.home / "retained", old.settings.home / "retained")
    with monkeypatch.context() as patch:
        patch.setattr(migrate, "MIGRATIONS", migrate.MIGRATIONS[:5])
        owner = old.settings.migration_url
        migrate.migrate(old.settings.model_copy(update={"database_url": owner, "reader_url": None}))
    source, target = (psycopg.connect(database_url(one.settings, "owner")) for one in (history, old))
    with source, target:
        for (table,) in target.execute(TABLES).fetchall():
            with (
                source.cursor().copy(f"COPY {table} TO STDOUT") as rows,
                target.cursor().copy(f"COPY {table} FROM STDIN") as copy,
            ):
                copy.write(b"".join(rows))
        for (sequence,) in target.execute("SELECT oid::regclass::text FROM pg_class WHERE relkind = 'S'").fetchall():
            target.execute("SELECT setval(%s, 100)", [sequence])
    old.rows(SCHEMA_5_TOTALS, role="owner")
    return old


def test_schema_5_keeps_every_revision_and_takes_more(history, old):
    for revision in (2, 1, 3, 4):
        audit.metrics(old.settings, revision)
        assert old.exported(revision) == history.exported(revision)

    for ledger in (history, old):
        ledger.deliver(PHARMACIES, [claim(20, price=3)], [revert(104, 4)], export=True)
    for name in ("pharmacy_daily.csv", "ndc_pricing.csv", "quality.json"):
        assert old.exported(5)[name] == history.exported(5)[name]
    assert audit.verify(old.settings)["problems"] == []
