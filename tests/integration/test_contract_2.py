"""What source contract 2 reads differently from contract 1. test_upgrade.py holds old files to the old rules."""

import json
from datetime import UTC, datetime, time, timedelta

from hippo import audit
from tests.support.ledger import PHARMACIES, UNKNOWN_NPI, claim, revert, uuid


def stored(ledger, column, values):
    """What the ledger holds for each value of that field; None where the claim is invalid."""
    claims = [claim(number, **{column: value}) for number, value in enumerate(values)]
    ledger.deliver(PHARMACIES, claims, accept_anomalies=True)
    found = dict(ledger.rows(f"SELECT id::text, {column} FROM analytics.claims"))
    return {value: found.get(uuid(number)) for number, value in enumerate(values)}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_timestamps(ledger):
    expected = {
        "2024-03-01 10:00:00 UTC": utc("2024-03-01T10:00"),
        "2024-03-01T10:00:00.123456 UTC": utc("2024-03-01T10:00:00.123456"),
        "2024-03-01 10:00:00 EST": None,
        "2024-03-01 10:00:00-05:00 UTC": None,
        "1970-01-01T00:00:00": None,
        "0001-01-01": None,
        "1989-12-31T23:59:59.999999": None,
        "1990-01-01": utc("1990-01-01"),
        "2099-12-31T23:59:59.999999": utc("2099-12-31T23:59:59.999999"),
        "2100-01-01": None,
        "9999-12-31": None,
    }
    assert stored(ledger, "timestamp", list(expected)) == expected


def test_ndcs(ledger):
    expected = {"055154445200": "55154445200", "000002032301": "00002032301", "155154445200": None, "0" * 13: None}
    assert stored(ledger, "ndc", list(expected)) == expected


def test_the_new_spellings_repeat_the_old_ones_and_apply_to_reverts(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(2)])
    again = claim(1, ndc="0" + claim(1)["ndc"], timestamp="2024-03-01 12:00:00 UTC")
    reverts = [revert(8, 1, timestamp="2024-03-05 12:00:00 UTC"), revert(9, 2, timestamp="1970-01-01")]
    summary = ledger.deliver(claims=[again], reverts=reverts)
    assert (summary["in_scope_claims"], summary["conflicted_ids"], summary["invalid_records"]) == (2, 0, 1)
    assert [audit.explain(ledger.settings, uuid(number))["status"] for number in (1, 2)] == ["reversed", "active"]


def test_a_bom_between_joined_files_is_skipped(ledger):
    lines = "".join(f"\ufeff{json.dumps(claim(number))}\n" for number in (1, 2, 3))
    inside_a_value = json.dumps([claim(4), claim(5, ndc="00002\ufeff323401")], ensure_ascii=False)
    summary = ledger.deliver(PHARMACIES, {"joined.jsonl": lines, "inside.json": inside_a_value})
    assert (summary["in_scope_claims"], summary["invalid_records"]) == (4, 1)


def test_a_run_counts_its_claims_dated_after_today(ledger, hippo):
    today = datetime.combine(datetime.now(UTC), time.max)
    later = (today + timedelta(days=2)).isoformat()
    claims = [claim(1), claim(2, timestamp=today.isoformat()), claim(3, timestamp=later), claim(4, timestamp=later)]
    summary = ledger.deliver(PHARMACIES, [*claims, claims[-1], claim(5, timestamp=later, npi=UNKNOWN_NPI, price="1")])
    assert (summary["changes"]["future_claims"], summary["in_scope_claims"]) == (2, 4)
    assert ledger.deliver(claims=[claim(6)])["changes"]["future_claims"] == 0

    request = ledger.request(claims=[claim(7, timestamp=later)])
    result = hippo("run", "--direct", "--no-export", "--claim-dir", *request.claim_dirs)
    assert "after today" in result.stdout + result.stderr or "future" in (result.stdout + result.stderr).lower()
