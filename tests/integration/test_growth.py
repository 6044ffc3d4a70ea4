"""What keeps a run's cost with its delivery must change no result."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hippo import audit
from hippo.db.connection import database_url
from hippo.db.migrate import migrate
from hippo.errors import PublicationHeld
from hippo.exports import tables
from hippo.ledger import canonical
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, claim, revert, uuid

CLAIMS_KEY = "SELECT pg_get_constraintdef(oid), oid FROM pg_constraint WHERE conname = 'claims_pkey'"


def test_parts_are_merged_and_a_large_one_is_left_alone(ledger, settings):
    npis = [f"{number:010d}" for number in range(40)]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},c\n" for npi in npis), [claim(n, npi=npis[n]) for n in range(40)])
    for number in range(12):
        ledger.deliver(claims=[claim(100 + number, npi=npis[number], price=1)])

    for table in ("day_parts", "market_parts"):
        standing = ledger.rows(f"SELECT from_revision FROM {table} WHERE to_revision = open_end() ORDER BY 1")
        assert standing[0] == (1,)
        assert len(standing) <= 5
    for revision in range(1, 14):
        sums = [(39 + revision, 399 + revision, 40)]
        assert (
            ledger.rows("SELECT sum(claim_count), sum(total_price), count(*) FROM analytics.ndc_pricing", revision)
            == sums
        )
        assert (
            ledger.rows("SELECT sum(claim_count), sum(gross_value), count(*) FROM analytics.pharmacy_daily", revision)
            == sums
        )
    assert audit.verify(settings)["ok"]


def test_totals_that_cancel_leave_no_row(ledger):
    ledger.deliver(PHARMACIES, [claim(1)])
    ledger.deliver(claims=[claim(1, price=11)])
    assert ledger.rows("TABLE analytics.pharmacy_daily") == ledger.rows("TABLE analytics.ndc_pricing") == []

    ledger.deliver(claims=[claim(2, npi=OTHER_NPI)])
    assert ledger.rows("SELECT npis FROM market_parts WHERE to_revision = open_end()") == [([int(OTHER_NPI)],)]


def test_a_day_whose_claims_were_all_retracted_makes_no_claim_late(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-03-20")])
    ledger.deliver(claims=[claim(2, price=11)])
    ledger.deliver(claims=[claim(3, timestamp="2024-03-10"), claim(4, timestamp="2024-02-10", price=1)])

    causes = {row["cause"]: row["value"] for row in audit.diff(settings, 2, 3)["causes"] if row["claims"]}
    assert causes == {"new_claims": 10, "late_claims": 1}


def test_runs_that_index_evidence_at_once_take_turns(ledger):
    ledger.deliver(PHARMACIES, [claim(1)], [revert(100, 1)])
    with ThreadPoolExecutor(4) as threads:
        assert len(list(threads.map(ledger.rows, ["SELECT index_evidence()"] * 60))) == 60


class TestALargeFirstLoad:
    @pytest.fixture(autouse=True)
    def key(self, ledger, settings, monkeypatch):
        monkeypatch.setattr(canonical, "LARGE_FIRST_LOAD", 1)
        migrate(settings)
        return ledger.rows(CLAIMS_KEY)[0]

    def test_builds_the_key_last_and_later_loads_keep_it(self, ledger, settings, key):
        ledger.deliver(PHARMACIES, [claim(1), claim(2)])
        [rebuilt] = ledger.rows(CLAIMS_KEY)
        assert (rebuilt[0], rebuilt[1] != key[1]) == (key[0], True)

        ledger.deliver(claims=[claim(3), claim(4)])
        assert audit.verify(settings)["ok"]
        assert ledger.rows(CLAIMS_KEY) == [rebuilt]

    def test_keeps_the_key_when_it_is_held(self, ledger, key):
        with pytest.raises(PublicationHeld):
            ledger.deliver(PHARMACIES, [claim(number, price="x") for number in range(101)])
        assert ledger.rows(CLAIMS_KEY) == [key]

    def test_does_not_wait_for_a_reader(self, ledger, settings, key):
        with psycopg.connect(database_url(settings, "reader")) as reader:
            reader.execute("TABLE analytics.claims")
            assert ledger.deliver(PHARMACIES, [claim(1), claim(2)])["in_scope_claims"] == 2
        assert ledger.rows(CLAIMS_KEY) == [key]


class TestAnExport:
    @pytest.fixture(autouse=True)
    def first(self, ledger):
        claims = [claim(1, timestamp="2024-01-15"), claim(2, timestamp="2024-02-15", npi=OTHER_NPI), claim(3)]
        ledger.deliver(PHARMACIES, claims, export=True)

    @pytest.fixture
    def months_computed(self, settings, ledger, monkeypatch):
        """Exports the latest revision, and checks that an export from nothing has the same bytes."""

        def export():
            months, copy = set(), tables._copy
            with monkeypatch.context() as patch:
                patch.setattr(tables, "_copy", lambda *args: months.add(args[-1].suffix[1:8]) or copy(*args))
                revision = audit.metrics(settings)["revision"]
            reusing = ledger.exported(revision)
            shutil.rmtree(settings.home / "output")
            audit.metrics(settings)
            assert ledger.exported(revision) == reusing
            return months - {"0001-01"}

        return export

    def test_computes_only_the_months_that_changed_since_the_last(self, ledger, settings, months_computed):
        ledger.deliver(claims=[claim(4, timestamp="2024-04-01")])
        ledger.deliver(reverts=[revert(100, 1)])
        assert months_computed() == {"2024-01", "2024-04"}

        ledger.deliver(claims=[claim(3, ndc="9" + NDC[1:])])
        assert months_computed() == {"2024-03"}
        audit.resolve(settings, uuid(3), 2, "confirmed")
        assert months_computed() == {"2024-03"}

    @pytest.mark.parametrize(
        ("pharmacies", "months"),
        [
            (PHARMACIES.replace("health", "renamed"), {"2024-02"}),
            (f"npi,chain\n{NPI},saint\n", {"2024-02"}),
            (PHARMACIES + "2222222222,new\n", set()),
        ],
    )
    def test_computes_the_months_of_a_pharmacy_that_changed(self, ledger, months_computed, pharmacies, months):
        ledger.deliver(pharmacies)
        assert months_computed() == months

    @pytest.mark.parametrize(
        "damage",
        [lambda text: text.replace("10.000000", "99.000000"), lambda text: text[:200], lambda text: "\ufeff" + text],
    )
    def test_copies_nothing_that_was_changed(self, ledger, settings, months_computed, damage):
        path = settings.home / "output/1/ndc_pricing.csv"
        path.write_text(damage(path.read_text()))
        ledger.deliver(claims=[claim(4, timestamp="2024-04-01")])
        assert months_computed() == {"2024-01", "2024-02", "2024-03", "2024-04"}
