"""The copy that a run hands its export gives the same lake as the database, and is never trusted or left behind."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hippo import audit, lake, pipeline
from hippo.errors import DataError
from hippo.ledger import handover
from tests.support.lake import assert_same_as_views
from tests.support.ledger import PHARMACIES, UNKNOWN_NPI, claim, revert
from tests.support.partner import VERSIONS, Partner

CLAIMS = [claim(1), claim(2, timestamp="2024-04-01", price=5), claim(3, price=7), claim(4, npi=UNKNOWN_NPI)]


def publish_without_exporting(ledger, key, *kinds):
    """As a run that is stopped before its export."""
    pipeline.freeze_manifest(ledger.settings, key, ledger.request(*kinds))
    pipeline.stage_files(ledger.settings, key)
    return pipeline.reconcile_validate_publish(ledger.settings, key)


def copies(settings):
    return sorted(path for path in (settings.home / "lake").glob("handover/*/*"))


def prices(settings, revision=None):
    return lake.sql(settings, "SELECT price FROM transactions ORDER BY 1", revision)[0].to_pylist()


def test_the_export_reads_the_new_records_from_the_copy_and_the_others_from_the_database(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(9, price=1), claim(10, price=2)])
    publish_without_exporting(ledger, "run", None, CLAIMS, [revert(100, 3), revert(101, 10)])
    assert copies(settings)
    assert not {"partner_id", "file_id"} & {name for path in copies(settings) for name in pq.read_schema(path).names}

    ledger.rows("UPDATE records SET price = 0 WHERE from_revision = 2", role="owner")

    assert prices(settings) == [-7, -2, 1, 2, 5, 7, 10]
    assert not copies(settings)


@pytest.mark.slow
def test_a_feed_s_versions_and_kept_columns_come_out_as_from_the_database(ledger, settings):
    partner = Partner(ledger, VERSIONS + "keep: {sequence_number: SEQ, plan: PLAN}\n")
    partner.send("a.csv", "T1 P 10 seq=1", "T2 P 12 seq=2 plan=é\\😀/\x7f", "T3 A 3 seq=3", export=True)
    partner.send("b.csv", "T4 R 15 seq=4", "T5 P 9 seq=5 plan=", export=True)

    for revision in (1, 2):
        assert_same_as_views(ledger, revision)
    assert audit.verify(settings)["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["edited", "one lost", "of a later revision"])
def test_a_wrong_copy_is_dropped(ledger, settings, damage):
    publish_without_exporting(ledger, "run", PHARMACIES, CLAIMS, [revert(100, 3)])
    first = copies(settings)[0]
    if damage == "edited":
        rows = pq.read_table(first)
        pq.write_table(rows.drop_columns("ndc").append_column("ndc", pa.repeat("0" * 11, len(rows))), first)
    elif damage == "one lost":
        first.unlink()
    else:
        publish_without_exporting(ledger, "later", None, [claim(5)])

    assert_same_as_views(ledger, 1)
    assert not copies(settings)


@pytest.mark.slow
def test_only_a_published_run_that_will_export_leaves_a_copy(ledger, settings):
    ledger.deliver(PHARMACIES, CLAIMS)
    ledger.deliver(claims=[claim(5)], export=True, dry_run=True)
    with pytest.raises(DataError):
        ledger.deliver(claims={"good.json": [claim(6)], "cut.json": "[{"}, export=True)

    assert not [path for path in settings.home.rglob("*") if "handover" in path.name or ".scratch" in path.name]


@pytest.mark.parametrize("count", [0, 1, 16, 17, 40])
def test_every_batch_is_passed_on_and_copied(tmp_path, count):
    days = [date.fromordinal(number + 1) for number in range(count)]
    batches = [pa.record_batch({"claim_date": [day]}) for day in days]

    assert list(handover.copying(iter(batches), tmp_path)) == batches
    assert [day for path in tmp_path.iterdir() for day in pq.read_table(path)[0].to_pylist()] == days
