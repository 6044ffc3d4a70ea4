"""Holds, assertions, concurrency and the persisted outcome."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hippo import audit, pipeline
from hippo.errors import ConfigError, DataError, IntegrityError, PublicationHeld, SourceError, TransientError
from hippo.ledger import revise
from hippo.request import KINDS, RunRequest
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, claim, revert

ONLY_FIRST = f"npi,chain\n{NPI},saint\n"


def claims(numbers, **fields):
    return [claim(number, **fields) for number in numbers]


def staged(ledger, key, *kinds, **options):
    pipeline.freeze_manifest(ledger.settings, key, ledger.request(*kinds, **options))
    for kind in KINDS:
        pipeline.stage_source(ledger.settings, key, kind)


@pytest.mark.parametrize(("leaving", "staying", "held"), [(100, 0, False), (101, 404, False), (101, 403, True)])
def test_a_snapshot_that_drops_many_claims_is_held(ledger, leaving, staying, held):
    ledger.deliver(PHARMACIES, claims(range(leaving), npi=OTHER_NPI) + claims(range(1000, 1000 + staying)))
    if held:
        with pytest.raises(PublicationHeld, match="takes 101 of 504 claims out of scope"):
            ledger.deliver(ONLY_FIRST)

    assert ledger.deliver(ONLY_FIRST, accept_anomalies=held)["revision"] == 2
    assert ledger.rows("SELECT accepted_anomalies FROM analytics.dataset_status WHERE revision = 2") == [(held,)]


@pytest.mark.parametrize(("bad", "good", "held"), [(100, 100, False), (101, 909, False), (101, 908, True)])
def test_a_file_with_many_invalid_records_is_held(ledger, bad, good, held):
    files = {"a.json": claims(range(bad), price="10") + claims(range(1000, 1000 + good))}
    files["clean.json"] = claims(range(5000, 8000))
    if held:
        with pytest.raises(PublicationHeld, match=r"a\.json, 101 are invalid.* 101 not_a_number \(price\)"):
            ledger.deliver(PHARMACIES, files)
    else:
        assert ledger.deliver(PHARMACIES, files)["invalid_records"] == bad


def test_conflicts_spread_over_small_files_are_held_and_change_nothing(ledger):
    ledger.deliver(PHARMACIES, claims(range(120)))
    files = {f"{start}.json": claims(range(start, start + 8), price=1) for start in range(0, 120, 8)}
    with pytest.raises(PublicationHeld, match="120 records in the new files together, 0 are invalid and 120 in"):
        ledger.deliver(claims=files)

    assert ledger.rows("SELECT count(*), max(from_revision), min(to_revision) > 2 FROM records") == [(120, 1, True)]
    assert ledger.rows("SELECT count(*) FROM disputes") == [(0,)]


@pytest.mark.slow
def test_the_sample_and_other_data_mix_only_with_consent(ledger, settings):
    pipeline.run_direct(settings, RunRequest(sample=True, export=False))
    with pytest.raises(PublicationHeld, match="13 files of the synthetic sample with other files"):
        ledger.deliver(claims=[claim(1)])

    ledger.deliver(claims=[claim(1)], accept_anomalies=True)
    assert ledger.deliver(claims=[claim(2)])["revision"] == 3


def test_publication_needs_the_whole_manifest_staged(ledger, settings):
    pipeline.freeze_manifest(settings, "run", ledger.request(PHARMACIES, [claim(1)]))
    pipeline.stage_source(settings, "run", "pharmacies")

    with pytest.raises(DataError, match="not staged"):
        pipeline.reconcile_validate_publish(settings, "run")


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_staged_records_that_are_lost_or_changed_are_read_again(ledger, settings, damage):
    staged(ledger, "run", PHARMACIES, claims(range(3)))
    (batch,) = (settings.home / "retained/staged").iterdir()
    damage(batch)

    pipeline.reconcile_validate_publish(settings, "run")
    assert ledger.rows("SELECT count(*) FROM analytics.claims") == [(3,)]


def test_fewer_records_than_were_staged_stop_publication(ledger, settings):
    staged(ledger, "run", PHARMACIES, claims(range(3)))
    ledger.rows("UPDATE files SET valid_records = 4 WHERE kind = 'claims'", role="owner")

    with pytest.raises(IntegrityError, match="rows stored are those staged"):
        pipeline.reconcile_validate_publish(settings, "run")


@pytest.mark.parametrize(
    ("damage", "assertion"),
    [
        ("movements SET claims = claims + 1", "claims moved by those opened less closed"),
        ("revert_movements SET reverts = reverts + 1", "reverts moved by those opened less closed"),
        ("movements SET reversed_claims = reversed_claims + 1", "add up to the change in claims"),
        ("movements SET gross_value = gross_value + 0.000001", "add up to the change in value"),
    ],
)
def test_totals_that_no_longer_balance_roll_the_revision_back(ledger, damage, assertion):
    ledger.deliver(PHARMACIES, claims([1, 2]), [revert(9, 1)])
    ledger.rows(f"UPDATE {damage}", role="owner")

    with pytest.raises(IntegrityError, match=assertion):
        ledger.deliver(claims=[claim(3)])
    assert ledger.rows("SELECT (SELECT count(*) FROM records), count(*) FROM revisions") == [(3, 1)]


def test_a_stored_price_that_is_not_its_files_stops_a_withdrawal(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)])
    ledger.rows("UPDATE records SET price = price + 1", role="owner")

    with pytest.raises(IntegrityError, match="each file's terms add up to what it holds"):
        audit.withdraw(settings, "claims.json", "sent by mistake")


def test_a_path_with_quotes_and_braces_is_stored_as_it_is(ledger):
    names = ['a"b.json', "c'd\\e.json", "{f,g}.json", "NULL é %s.json"]
    ledger.deliver(PHARMACIES, {name: [claim(number)] for number, name in enumerate(names)})

    paths = ledger.rows("SELECT path FROM admissions JOIN files ON id = file_id WHERE kind = 'claims'")
    assert sorted(Path(path).name for (path,) in paths) == sorted(names)


def test_concurrent_publications_see_each_other(ledger, settings):
    ledger.deliver(PHARMACIES)
    keys = [f"run-{number}" for number in range(1, 5)]
    for number, key in enumerate(keys, 1):
        staged(ledger, key, None, [claim(number), claim(99, price=number), claim(100)])
    with ThreadPoolExecutor(8) as threads:
        revisions = list(threads.map(lambda key: pipeline.reconcile_validate_publish(settings, key), keys * 2))

    assert sorted(revisions[:4]) == [2, 3, 4, 5]
    assert revisions[4:] == revisions[:4]
    latest = "SELECT in_scope_claims, conflicted_ids FROM analytics.dataset_status WHERE revision = 5"
    assert ledger.rows(latest) == [(5, 1)]


def test_waiting_too_long_for_the_lock_is_transient(ledger, settings):
    staged(ledger, "run", PHARMACIES)
    with revise.locked(settings), pytest.raises(TransientError, match="55P03"):
        pipeline.reconcile_validate_publish(settings.model_copy(update={"lock_timeout_seconds": 1}), "run")


def test_every_run_has_a_persisted_outcome(ledger, settings):
    ledger.deliver(PHARMACIES)
    staged(ledger, "failed", None, "[")
    with pytest.raises(SourceError):
        pipeline.reconcile_validate_publish(settings, "failed")
    staged(ledger, "killed", None, [claim(1)])
    pipeline.reconcile_validate_publish(settings, "killed")

    assert ledger.rows("SELECT status, revision, failed_step FROM quality.run_summaries ORDER BY started_at") == [
        ("succeeded", 1, None),
        ("failed", None, "reconcile_validate_publish"),
        ("incomplete", 2, None),
    ]
    with pytest.raises(SourceError, match="malformed"):
        pipeline.finalize_run(settings, "failed")
    with pytest.raises(TransientError, match="was stopped"):
        pipeline.finalize_run(settings, "killed")


def test_a_run_key_stands_for_one_request(ledger, settings):
    staged(ledger, "run", PHARMACIES)
    with pytest.raises(ConfigError, match="other options"):
        staged(ledger, "run", PHARMACIES, [claim(1)])
