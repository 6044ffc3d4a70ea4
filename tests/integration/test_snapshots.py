import pytest

from hippo import pipeline
from hippo.errors import DataError, SourceError
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, claim

ONLY_FIRST = f"npi,chain\n{NPI},saint\n"
ONLY_OTHER = f"npi,chain\n{OTHER_NPI},health\n"
CLAIMS = [claim(1), claim(2, npi=OTHER_NPI, price=7)]


def test_going_back_to_an_earlier_snapshot_applies_it_again(ledger):
    results = [ledger.deliver(PHARMACIES, CLAIMS), ledger.deliver(ONLY_FIRST), ledger.deliver(PHARMACIES)]

    assert [(r["revision"], r["in_scope_claims"], r["out_of_scope_claims"]) for r in results] == [
        (1, 2, 0),
        (2, 1, 1),
        (3, 2, 0),
    ]
    assert results[1]["changes"]["value_leaving_scope"] == "7.000000"


def test_a_renamed_chain_shows_from_its_revision_on(ledger):
    ledger.deliver(ONLY_FIRST, CLAIMS)
    ledger.deliver(ONLY_FIRST.replace("saint", "sinner"))

    assert ledger.rows("SELECT chain FROM analytics.pharmacy_daily", revision=1) == [("saint",)]
    assert ledger.rows("SELECT chain FROM analytics.pharmacy_daily") == [("sinner",)]


@pytest.mark.parametrize("pharmacies", [None, "npi,chain\n", {"none.json": "[]"}])
def test_the_first_run_needs_pharmacies(ledger, pharmacies):
    with pytest.raises(DataError, match="pharmac"):
        ledger.deliver(pharmacies, CLAIMS)


def test_an_empty_snapshot_is_refused_even_with_consent(ledger):
    ledger.deliver(PHARMACIES, CLAIMS)
    with pytest.raises(DataError, match="empty pharmacy list"):
        ledger.deliver({"none.json": "[]"}, accept_anomalies=True)


def test_one_npi_under_two_chains_names_both_rows(ledger):
    with pytest.raises(SourceError, match=r"row \d: this NPI is under another chain in .*\.csv, row \d") as raised:
        ledger.deliver({"a.csv": PHARMACIES, "b.csv": ONLY_OTHER.replace("health", "wealth")})
    assert OTHER_NPI not in str(raised.value)


def test_files_for_different_pharmacies_form_one_snapshot(ledger):
    ledger.deliver({"east.csv": ONLY_FIRST}, CLAIMS)

    assert ledger.deliver({"east.csv": ONLY_FIRST, "west.csv": ONLY_OTHER})["in_scope_claims"] == 2


def test_a_probable_next_version_is_never_merged_unasked(ledger):
    versions = {"2024-01.csv": PHARMACIES, "2024-02.csv": ONLY_FIRST}
    ledger.deliver({"2024-01.csv": PHARMACIES}, CLAIMS)

    for choice, in_scope in (("latest", 1), ("union", 2)):
        with pytest.raises(SourceError, match="--pharmacy-files latest"):
            ledger.deliver(versions)
        assert ledger.deliver(versions, pharmacy_files=choice)["in_scope_claims"] == in_scope
    assert not ledger.deliver(versions)["new_revision"]


@pytest.mark.parametrize("later_snapshot", [PHARMACIES, PHARMACIES + "2222222222,doctor\n"], ids=["same", "changed"])
def test_a_slow_run_keeps_the_snapshot_of_one_frozen_after_it(ledger, settings, later_snapshot):
    ledger.deliver(PHARMACIES, CLAIMS)
    pipeline.freeze_manifest(settings, "slow", ledger.request(ONLY_FIRST, [claim(3)], export=False))
    ledger.deliver(later_snapshot)
    for kind in ("pharmacies", "claims"):
        pipeline.stage_source(settings, "slow", kind)
    pipeline.reconcile_validate_publish(settings, "slow")
    result = pipeline.finalize_run(settings, "slow")

    assert (result.figures["in_scope_claims"], result.figures["out_of_scope_claims"]) == (3, 0)
    assert "was not applied" in result.notes[0]
