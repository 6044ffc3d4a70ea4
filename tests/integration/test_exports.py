import hashlib
import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg import sql

from hippo import audit
from hippo.analytics.catalog import CATALOG
from hippo.db.connection import transaction
from hippo.errors import HippoError, IntegrityError
from hippo.exports import lists
from tests.support.ledger import NDC, NPI, PHARMACIES, Ledger, claim, revert, write


def pricing(ledger, unit_prices):
    """The last five columns of ndc_pricing.csv, where each pharmacy has one claim at its unit price."""
    npis = [f"{number:010d}" for number in range(len(unit_prices))]
    claims = [claim(n, npi=npis[n], price=price, quantity=1) for n, price in enumerate(unit_prices)]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},c\n" for npi in npis), claims, export=True)
    return [line.split(",", 7)[7] for line in ledger.exported(1)["ndc_pricing.csv"].decode().splitlines()[1:]]


def test_each_pharmacy_is_compared_with_the_median_of_the_others(ledger):
    assert pricing(ledger, [1, 2, 2.000001, 8, 10, 0]) == [
        "1.000000,4,5.000001,0.200000,ok",
        "2.000000,4,5.000001,0.400000,ok",
        "2.000001,4,5.000000,0.400000,ok",
        "8.000000,4,2.000001,3.999998,ok",
        "10.000000,4,2.000001,4.999998,ok",
        "0.000000,5,,,zero_price",
    ]


def test_a_zero_price_is_no_peer(ledger):
    assert pricing(ledger, [1, 2, 3, 0]) == [
        *(f"{price}.000000,2,,,insufficient_peers" for price in (1, 2, 3)),
        "0.000000,3,,,zero_price",
    ]


def test_division_rounds_once_and_half_away_from_zero(ledger):
    ledger.deliver(PHARMACIES)
    just_under_half = "analytics.divide(49999999999999999999999, 1e29)"

    assert ledger.rows(f"SELECT analytics.divide(1, 2000000), {just_under_half}, analytics.rate(1, 2000000000)") == [
        (Decimal("0.000001"), Decimal(0), Decimal("0.000000001"))
    ]


def test_days_and_months_are_utc(ledger):
    ledger.deliver(PHARMACIES, [claim(1, timestamp="2024-03-31T20:00:00-04:00")], export=True)

    assert b"\n2024-04-01," in ledger.exported(1)["pharmacy_daily.csv"]
    assert b"\n2024-04-01," in ledger.exported(1)["ndc_pricing.csv"]


def test_the_first_and_last_dates_and_codes_keep_their_totals(ledger):
    ends = [("1990-01-01", "0" * 10, "0" * 11), ("2099-12-01", "9" * 10, "9" * 11)]
    claims = [claim(n, timestamp=day, npi=npi, ndc=ndc) for n, (day, npi, ndc) in enumerate(ends)]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},c\n" for _, npi, _ in ends), claims, export=True)
    daily, prices = (
        ledger.exported(1)[name].decode().split()[1:] for name in ("pharmacy_daily.csv", "ndc_pricing.csv")
    )

    assert [line.split(",")[:2] for line in daily] == [[day, npi] for day, npi, _ in ends]
    assert [line.split(",")[:3] for line in prices] == [[day, ndc, npi] for day, npi, ndc in ends]


def test_the_manifest_describes_the_files(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-03-02"), claim(3, price="x")], export=True)
    files = ledger.exported(1)
    manifest = json.loads(files.pop("manifest.json"))

    assert {name: file["sha256"] for name, file in manifest["files"].items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in files.items()
    }
    assert {name: file["rows"] for name, file in manifest["files"].items() if name.endswith(".csv")} == {
        "pharmacy_daily.csv": 2,
        "ndc_pricing.csv": 1,
    }
    assert [(manifest["ledger_id"], manifest["fingerprint"])] == ledger.rows(
        "SELECT ledger_id::text, fingerprint FROM revisions"
    )
    invalid = {"kind": "claims", "finding": "invalid_records", "detail": "not_a_number: price", "count": 1}
    assert invalid in json.loads(files["quality.json"])["findings"]


@pytest.mark.parametrize("chain", ["=1+1", "+1", "-1", "@SUM(A1)"])
def test_a_formula_stays_text(ledger, chain):
    ledger.deliver(f"npi,chain\n{NPI},{chain}\n", [claim(1)], export=True)

    assert ledger.exported(1)["pharmacy_daily.csv"].decode().splitlines()[1] == (
        f"2024-03-01,{NPI},'{chain},1,0,1,10.000000,0.000000,10.000000,0.000000000"
    )
    assert f",'{chain},".encode() in ledger.exported(1)["ndc_pricing.csv"]
    assert ledger.rows("SELECT chain FROM analytics.claims") == [(chain,)]


def test_a_chain_is_quoted_as_postgresql_quotes_it(ledger, settings, tmp_path):
    chains = ["Store #1", "a,b", 'a "b"', "a\nb", "a\rb", "a\\.", "a'b; c\td", "É|=1", '="1",2']
    listed = [{"npi": f"{number:010d}", "chain": chain} for number, chain in enumerate(chains)]
    ledger.deliver({"p.json": listed}, [claim(n, npi=it["npi"]) for n, it in enumerate(listed)], export=True)
    with transaction(settings) as db:
        lists.write_csv(db, sql.SQL("SELECT * FROM analytics.pharmacy_daily ORDER BY npi"), tmp_path / "view.csv")

    assert ledger.exported(1)["pharmacy_daily.csv"] == (tmp_path / "view.csv").read_bytes()


def test_an_older_revision_exports_the_same_bytes_on_any_number_of_cores(ledger, settings):
    claims = [claim(month, timestamp=f"2024-{month:02d}-15") for month in range(1, 13)]
    ledger.deliver(PHARMACIES, claims, export=True)
    first = ledger.exported(1)
    ledger.deliver(f"npi,chain\n{NPI},other\n", [claim(1, price=3), claim(20)], [revert(100, 2)])

    for workers in (1, 5):
        shutil.rmtree(settings.home / "output/1")
        audit.metrics(settings.model_copy(update={"workers": workers}), 1)
        assert ledger.exported(1) == first


@pytest.mark.parametrize("name", ["ndc_pricing.csv", "manifest.json"])
def test_metrics_repairs_a_damaged_export_and_keeps_other_files(ledger, settings, name):
    ledger.deliver(PHARMACIES, [claim(1)], export=True)
    (settings.home / "output/1/notes.txt").write_text("signed off")
    intact = ledger.exported(1)
    (settings.home / "output/1" / name).write_text("damaged")
    audit.metrics(settings)

    assert ledger.exported(1) == intact


def test_a_failed_export_leaves_the_publication(ledger, settings):
    settings.private_folder("retained")
    (settings.home / "output").write_text("in the way")
    with pytest.raises(HippoError, match="output"):
        ledger.deliver(PHARMACIES, [claim(1)], export=True)
    assert ledger.rows("SELECT status, revision, failed_step FROM quality.run_summaries") == [
        ("failed", 1, "export_metrics")
    ]

    (settings.home / "output").unlink()
    assert audit.metrics(settings)["in_scope_claims"] == 1
    assert len(ledger.exported(1)) == 4


def test_another_ledgers_export_is_never_overwritten(ledger, settings, new_settings, tmp_path):
    ledger.deliver(PHARMACIES, [claim(1)], export=True)
    first = ledger.exported(1)
    other = Ledger(new_settings(output_url=str(settings.home / "output")), tmp_path / "other")

    with pytest.raises(IntegrityError, match="another ledger"):
        other.deliver(PHARMACIES, [claim(2)], export=True)
    with pytest.raises(IntegrityError, match="another ledger"):
        audit.metrics(other.settings, again=True)
    assert ledger.exported(1) == first


def test_parquet_is_typed_and_exact(ledger, settings):
    record = json.dumps(claim(1, price=0, quantity=1)).replace('"price": 0', '"price": 12345678901234.123456')
    chain = '=a, "b"\nc'
    ledger.deliver({"p.json": [{"npi": NPI, "chain": chain}]}, record, export=True, parquet=True)

    def read(name, columns="*"):
        return duckdb.sql(f"SELECT {columns} FROM '{settings.home}/output/1/{name}.parquet'").fetchall()

    price = Decimal("12345678901234.123456")
    assert read("claims", "* EXCLUDE timestamp") == [
        (claim(1)["id"], date(2024, 3, 1), NPI, chain, NDC, price, 1, price, False, "default", *[None] * 5)
    ]
    assert read("claims", "epoch(timestamp)") == [(datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp(),)]
    assert read("ndc_pricing", "total_price, price_ratio") == [(price, None)]
    assert read("revert_activity") == []


def test_a_folders_name_and_line_ends_in_a_chain_change_no_parquet(new_settings, tmp_path):
    ledger = Ledger(new_settings(home=tmp_path / "month=2020-01-01" / "env=prod [1]"), tmp_path / "input")
    chain = "a\r\nb\rc"
    ledger.deliver({"p.json": [{"npi": NPI, "chain": chain}]}, [claim(1)], export=True, parquet=True)
    table = pq.read_table(pa.BufferReader(ledger.exported(1)["ndc_pricing.parquet"]))

    assert table.column_names == list(CATALOG.views["ndc_pricing"].columns)
    assert table.select(["month", "chain"]).to_pylist() == [{"month": date(2024, 3, 1), "chain": chain}]


def test_a_list_that_fails_leaves_the_earlier_file(ledger, settings, tmp_path):
    ledger.deliver(PHARMACIES)
    target = write(tmp_path / "list.csv", "earlier")
    with pytest.raises(HippoError), transaction(settings) as db:
        lists.write_csv(db, sql.SQL("SELECT 1 / n FROM generate_series(-3, 0) AS n"), target)

    assert target.read_text() == "earlier"
