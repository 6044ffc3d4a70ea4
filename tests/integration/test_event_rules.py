"""Which claims and reverts count. The oracle's random histories cover their combinations."""

from decimal import Decimal

import pytest

from hippo.errors import SourceError
from tests.support.ledger import NDC, OTHER_NPI, PHARMACIES, UNKNOWN_NPI, claim, revert, uuid


def figures(result, *names):
    return tuple(result[name] for name in names)


def test_spellings_of_one_claim_have_one_effect(ledger):
    respelled = {
        "ID": uuid(0xAB).upper(),
        "Npi": " 0123456789 ",
        "ndc": "0002-3234-01",
        "price": 10.000000000001,
        "quantity": 2.0,
        "timestamp": "2024-03-01 07:00:00-05:00",
        "note": "sent again",
    }
    ledger.deliver(PHARMACIES, [claim(0xAB), claim(0xAB), respelled])
    result = ledger.deliver(claims=[respelled])

    assert figures(result, "in_scope_claims", "gross_value", "conflicted_ids") == (1, "10.000000", 0)
    assert ledger.rows("SELECT ndc FROM analytics.claims") == [(NDC,)]


def test_the_same_bytes_under_another_name_make_no_revision(ledger):
    records = [claim(1), claim(2, price="bad")]
    ledger.deliver(PHARMACIES, {"a.json": records, "copy.json": records})
    result = ledger.deliver(PHARMACIES, {"renamed.json": records})

    assert figures(result, "revision", "new_revision", "in_scope_claims", "invalid_records") == (1, False, 1, 1)
    assert result["changes"]["new_claims"] == 0


@pytest.mark.parametrize("variant", [{"price": 11}, {"npi": OTHER_NPI}, {"price": "10"}, {"quantity": 0}])
def test_a_late_variant_retracts_the_claim(ledger, variant):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, price=5)])
    result = ledger.deliver(claims=[claim(1, **variant)])

    assert figures(result, "in_scope_claims", "gross_value", "conflicted_ids") == (1, "5.000000", 1)
    assert figures(result["changes"], "retracted_claims", "retracted_value") == (1, "10.000000")
    assert ledger.rows("SELECT count(*) FROM analytics.claims", revision=1) == [(2,)]


def test_repeating_a_variant_does_not_settle_a_conflict(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(1, price=11)])
    result = ledger.deliver(claims=[claim(1), claim(1)])

    assert figures(result, "in_scope_claims", "conflicted_ids") == (0, 1)


def test_an_invalid_record_is_no_conflict_until_a_valid_one_joins_it(ledger):
    alone = ledger.deliver(PHARMACIES, [claim(1, price=None), claim(1, price=-1), {"id": "x"}, 7])
    joined = ledger.deliver(claims=[claim(1)])

    assert figures(alone, "invalid_records", "conflicted_ids") == (4, 0)
    assert figures(joined, "in_scope_claims", "conflicted_ids") == (0, 1)
    assert ledger.rows("SELECT position, reason FROM quality.record_issues ORDER BY 1") == [
        (1, "missing_field"),
        (2, "out_of_range"),
        (3, "invalid_uuid"),
        (4, "not_an_object"),
    ]


def test_a_revert_counts_before_or_after_its_claim(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(3)], [revert(102, 2)])
    result = ledger.deliver(claims=[claim(2)], reverts=[revert(101, 1)])

    assert figures(result, "reversed_claims", "non_reversed_value", "reversal_rate") == (2, "10.000000", "0.666666667")


def test_a_claim_stays_reversed_until_its_last_revert_is_retracted(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(2)], [revert(101, 1), revert(102, 1)])
    one_left = ledger.deliver(reverts=[revert(101, 2)])
    none_left = ledger.deliver(reverts=[revert(102, 1, timestamp="never")])

    assert figures(one_left, "canonical_reverts", "reversed_claims") == (1, 1)
    assert figures(none_left, "canonical_reverts", "reversed_claims", "conflicted_ids") == (0, 0, 2)
    assert none_left["changes"]["retracted_reverts"] == 1


def test_revert_views_mark_each_kind_of_target(ledger):
    claims = [claim(1), claim(2, npi=UNKNOWN_NPI), claim(3), claim(3, price=1), claim(4, price="x")]
    early = revert(101, 1, timestamp="2024-02-01")
    ledger.deliver(PHARMACIES, claims, [early, revert(102, 1), *(revert(101 + n, n) for n in (2, 3, 4, 5))])

    assert ledger.rows("SELECT target, before_claim, repeat FROM quality.revert_relationships ORDER BY revert_id") == [
        ("in_scope", True, False),
        ("in_scope", False, True),
        ("out_of_scope", False, False),
        ("conflicted", False, False),
        ("invalid", False, False),
        ("orphan", False, False),
    ]
    activity = ledger.rows("SELECT * FROM analytics.revert_activity ORDER BY 1")
    assert [(str(day), *counts) for day, *counts in activity] == [
        ("2024-02-01", 1, 1, 0, 0),
        ("2024-03-05", 5, 1, 1, 3),
    ]


def test_twenty_digits_survive(ledger):
    text = f'{{"id": "{uuid(1)}", "npi": "{OTHER_NPI}", "ndc": "{NDC}", "timestamp": "2024-01-01", "quantity": 3, '
    result = ledger.deliver(PHARMACIES, text + '"price": 12345678901234.123456}')

    assert result["gross_value"] == "12345678901234.123456"
    assert ledger.rows("SELECT unit_price FROM analytics.claims") == [(Decimal("4115226300411.374485"),)]


def test_evidence_of_a_failed_run_has_no_say(ledger):
    ledger.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(SourceError, match=r"reverts\.json, line 1"):
        ledger.deliver(claims=[claim(1, price=99), claim(2)], reverts="[{")
    result = ledger.deliver(claims=[claim(3)])

    assert ledger.rows("SELECT count(*) FROM records") == [(2,)]
    assert figures(result, "revision", "in_scope_claims", "conflicted_ids") == (2, 2, 0)


def test_a_failed_luhn_check_is_only_counted(ledger):
    valid = ["1234567893", "1245319599", "1679576722"]
    invalid = [f"123456789{digit}" for digit in range(10) if digit != 3]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},c\n" for npi in valid + invalid))

    assert ledger.rows("SELECT npi FROM pharmacies WHERE quality.passes_luhn(npi) ORDER BY 1") == [(n,) for n in valid]
    assert ledger.rows("SELECT count FROM quality.summary WHERE finding = 'failed_luhn_check'") == [(9,)]
