"""What keeps a run's cost with its delivery must change no result."""

import shutil
from decimal import Decimal

import pytest

from hippo import audit
from hippo.db.connection import transaction
from hippo.exports import tables
from tests.support.lake import files_computed
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, claim, revert, uuid

PEERS = [f"{number:010d}" for number in range(5)]


def test_each_record_is_stored_once(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(2), claim(2), claim(3)], [revert(100, 1)])
    ledger.deliver(claims=[claim(1), claim(3, price=11), claim(4)], reverts=[revert(101, 2)])

    places = "SELECT count(*), count(DISTINCT (file_id, position)) FROM {} WHERE kind = 'claims'"
    assert ledger.rows(places.format("occurrences")) == [(7, 7)]
    assert ledger.rows(places.format("viewed_records")) == [(5, 5)]


@pytest.mark.slow
def test_a_large_first_load_ends_with_its_indexes_and_statistics(ledger):
    indexes = "SELECT indexdef FROM pg_indexes WHERE tablename = 'records' ORDER BY 1"
    before, claims = ledger.rows(indexes), [claim(number) for number in range(25_000)]
    ledger.deliver(PHARMACIES, claims, dry_run=True)
    assert ledger.rows(indexes) == before

    with transaction(ledger.settings) as reader:
        reader.execute("SELECT FROM records")  # a reader makes the load keep its indexes, and never wait
        ledger.deliver(PHARMACIES, claims, dry_run=True)
    ledger.deliver(PHARMACIES, claims)

    assert ledger.rows(indexes) == before
    assert ledger.rows("SELECT n_distinct FROM pg_stats WHERE (tablename, attname) = ('records', 'to_revision')") == [
        (1,)
    ]
    assert ledger.rows("SELECT unindex_empty_records()") == [(False,)]


def test_staged_records_leave_the_store_once_admitted(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)], [revert(100, 1)])
    assert list(settings.retained_store().list("staged")) == []


def test_totals_that_cancel_leave_no_row(ledger):
    ledger.deliver(PHARMACIES, [claim(1)])
    ledger.deliver(claims=[claim(1, price=11)])
    assert ledger.rows("TABLE analytics.pharmacy_daily") == ledger.rows("TABLE analytics.ndc_pricing") == []


def test_stored_middle_prices_serve_only_the_month_as_it_was_exported(ledger, settings):
    def medians(revision):
        query = f"SELECT peer_median_unit_price FROM analytics.ndc_pricing WHERE npi = '{PEERS[0]}'"
        return [median for (median,) in ledger.rows(query, revision)]

    listed = "npi,chain\n" + "".join(f"{npi},c\n" for npi in PEERS)
    ledger.deliver(listed, [claim(n, npi=PEERS[n], price=n + 1, quantity=1) for n in range(4)], export=True)
    ledger.deliver(claims=[claim(4, npi=PEERS[4], price=9, quantity=1)])
    assert (medians(1), medians(2)) == ([3], [Decimal("3.5")])

    audit.metrics(settings)
    assert ledger.rows("SELECT revision FROM market_middles") == [(2,)]
    assert (medians(1), medians(2)) == ([3], [Decimal("3.5")])

    ledger.rows("UPDATE market_middles SET median_if_low = 100", role="owner")
    assert medians(2) != [Decimal("3.5")]
    assert "ndc_pricing of 2024-03" in audit.verify(settings)["problems"][0]
    audit.metrics(settings, again=True)
    assert medians(2) == [Decimal("3.5")]


def test_a_day_whose_claims_were_all_retracted_makes_no_claim_late(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-03-20")])
    ledger.deliver(claims=[claim(2, price=11)])
    ledger.deliver(claims=[claim(3, timestamp="2024-03-10"), claim(4, timestamp="2024-02-10", price=1)])

    causes = {row["cause"]: row["value"] for row in audit.diff(settings, 2, 3)["causes"] if row["claims"]}
    assert causes == {"new_claims": 10, "late_claims": 1}


class TestAnExport:
    @pytest.fixture(autouse=True)
    def first(self, ledger):
        claims = [claim(1, timestamp="2024-01-15"), claim(2, timestamp="2024-02-15", npi=OTHER_NPI), claim(3)]
        ledger.deliver(PHARMACIES, claims, export=True)

    @pytest.fixture
    def months_computed(self, settings, ledger, monkeypatch):
        """Exports the latest revision, and checks that an export from nothing has the same bytes."""

        def export():
            months, convert = set(), tables._month_as_csv
            with monkeypatch.context() as patch, files_computed() as computed:
                patch.setattr(tables, "_month_as_csv", lambda *args: months.add(args[2].parent.name) or convert(*args))
                revision = audit.metrics(settings)["revision"]
            assert len({month for _, month in computed}) <= 2
            reusing = ledger.exported(revision)
            for folder in ("output", "lake"):
                shutil.rmtree(settings.home / folder)
            audit.metrics(settings)
            assert ledger.exported(revision) == reusing
            return months

        return export

    def test_computes_only_the_months_that_changed_since_the_last(self, ledger, settings, months_computed):
        ledger.deliver(claims=[claim(4, timestamp="2024-04-01")])
        ledger.deliver(reverts=[revert(100, 1)])
        assert months_computed() == {"2024-01", "2024-04"}

        ledger.deliver(claims=[claim(3, ndc="9" + NDC[1:])])
        assert months_computed() == set()  # March has lost its only claim
        audit.resolve(settings, uuid(3), 2, "confirmed")
        assert months_computed() == {"2024-03"}

    @pytest.mark.parametrize(
        ("pharmacies", "months"),
        [
            (PHARMACIES.replace("health", "renamed"), {"2024-02"}),
            (f"npi,chain\n{NPI},saint\n", set()),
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
