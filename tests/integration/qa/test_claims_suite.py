import hashlib
import json

import psycopg
import pytest

from qa.claims.suite import check_revision, run_direct
from qa.outcome import QaFailed
from tests.support.ledger import NPI, PHARMACIES, UNKNOWN_NPI, claim, revert
from tests.support.qa_builds import Checked


def check(ledger, revision=None):
    return Checked(check_revision(ledger.settings, revision))


def rows_behind(ledger, checked, code):
    with psycopg.connect(ledger.settings.database_url.get_secret_value()) as db:
        cursor = db.execute(checked.flag(code)["query"])
        cursor.nextset()
        return cursor.fetchall()


def claims(numbers, **fields):
    return [claim(number, **fields) for number in numbers]


def test_every_record_has_one_fate(ledger):
    sent = [*claims([1, 1, 1, 2, 3]), claim(3, price=11), claim(4), claim(4, quantity=0), claim(5, price="1"), 7]
    ledger.deliver(PHARMACIES, sent, [revert(10, 1), revert(10, 1), revert(11, 99)], export=True)

    checked = check(ledger)

    assert checked.figures["accounting"] == {
        ("claims",): {
            "records_in": 10,
            "canonical": 2,
            "repeated": 2,
            "in_conflict": 3,
            "invalid": 3,
            "unaccounted": 0,
        },
        ("reverts",): {
            "records_in": 3,
            "canonical": 2,
            "repeated": 1,
            "in_conflict": 0,
            "invalid": 0,
            "unaccounted": 0,
        },
    }
    assert checked.figures["exports"]["pharmacy_daily: gross_value",] == {"view": "20.000000", "export": "20.000000"}
    assert checked.flags.keys() == {"invalid_share", "conflict_share", "orphan_share"}
    assert (len(rows_behind(ledger, checked, "invalid_share")), len(rows_behind(ledger, checked, "orphan_share"))) == (
        3,
        1,
    )


@pytest.mark.parametrize("over", [0, 1])
def test_shares_flag_only_above_their_limits(ledger, over):
    sent = claims(range(80 - over)) + claims(range(80 - over, 100), npi=UNKNOWN_NPI)
    ledger.deliver(PHARMACIES, sent, [revert(200 + n, 999 if n <= over else n) for n in range(20)])

    assert check(ledger).flags.keys() == ({"orphan_share", "out_of_scope_share"} if over else set())


def test_an_old_revision_is_checked_as_it_was(ledger):
    ledger.deliver(PHARMACIES, claims([1, 2]))
    ledger.deliver(None, [claim(1, price=11)])

    old, new = check(ledger, 1), check(ledger)

    assert (old.status, list(new.flags)) == ("pass", ["conflict_share"])
    assert "revision 1 has none" in old.notes
    assert old.folder != new.folder


def test_a_bad_day_is_flagged_though_it_vanishes_in_the_whole_ledger(ledger):
    ledger.deliver(PHARMACIES, claims(range(2000)))
    ledger.deliver(claims=[*claims(range(2000, 2150)), *(claim(number, quantity=0) for number in range(3000, 3015))])

    (summary,) = run_direct(ledger.settings).summaries

    assert [flag.code for flag in summary.flags] == ["invalid_share"]
    assert summary.flags[0].message.startswith("New in the feed default, invalid: 15 of 165")


def test_a_lost_claim_fails_the_run(ledger):
    ledger.deliver(PHARMACIES, claims([1, 2]))
    ledger.rows(f"DELETE FROM ledger.records WHERE id = '{claim(1)['id']}'", role="owner")

    with pytest.raises(QaFailed, match="unaccounted") as raised:
        run_direct(ledger.settings)

    messages = [flag.message for flag in raised.value.outcome.summaries[0].flags]
    assert messages[0].startswith("2 records of claims came in, and 1 are accounted for.")
    assert "in_scope_claims; non_reversed_claims; gross_value" in messages[1]


def test_a_changed_export_fails_even_with_a_manifest_to_match(ledger):
    ledger.deliver(PHARMACIES, claims([1, 2]), export=True)
    folder = ledger.settings.home / "output" / "1"
    changed = (folder / "pharmacy_daily.csv").read_bytes().replace(b"20.000000", b"20.000001")
    (folder / "pharmacy_daily.csv").write_bytes(changed)

    assert "1/pharmacy_daily.csv" in check(ledger).flags["export_mismatch"]

    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"]["pharmacy_daily.csv"]["sha256"] = hashlib.sha256(changed).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    checked = check(ledger)
    assert checked.status == "failed"
    assert "pharmacy_daily: gross_value" in checked.flags["export_mismatch"]


@pytest.mark.parametrize("reversed_now", [15, 16])
def test_a_reversal_rate_is_judged_against_the_pharmacy_s_past(ledger, reversed_now):
    months = claims(range(100), timestamp="2024-01-01") + claims(range(100, 200)) + [claim(200, timestamp="2024-04-01")]
    ledger.deliver(PHARMACIES, months, [revert(1000 + n, n) for n in (*range(5), *range(100, 100 + reversed_now))])

    risen = {"reversal_rate_rise": f"1 reversal rate rose: {NPI}: 5.00% to 16.00% in 2024-03."}
    checked = check(ledger)
    assert checked.flags == (risen if reversed_now == 16 else {})
    assert reversed_now == 15 or len(rows_behind(ledger, checked, "reversal_rate_rise")) == 16


@pytest.mark.parametrize(("price", "outlier"), [(100, False), (100.01, True), (1, False), (0.99, True)])
def test_a_price_is_judged_against_its_peers(ledger, price, outlier):
    npis = [str(digit) * 10 for digit in range(1, 6)]
    sent = [claim(number, npi=npi, price=10 if number else price) for number, npi in enumerate(npis)]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},saint\n" for npi in npis), sent)

    checked = check(ledger)

    assert list(checked.flags) == (["price_outlier_share"] if outlier else [])
    assert [row["npi"] for row in checked.sections["price_outliers"]["rows"]] == (npis[:1] if outlier else [])
    assert not outlier or len(rows_behind(ledger, checked, "price_outlier_share")) == 1


def test_a_row_that_may_be_one_fill_stays_out_of_what_an_orchestrator_keeps(ledger):
    npis = [str(digit) * 10 for digit in range(1, 6)]
    sent = [claim(number, npi=npi, price=10 if number else 900) for number, npi in enumerate(npis)]
    ledger.deliver("npi,chain\n" + "".join(f"{npi},saint\n" for npi in npis), sent)

    summary = check_revision(ledger.settings, None)

    kept = summary.markdown + summary.model_dump_json()
    assert "1 of 5 monthly prices" in summary.markdown
    assert [value for value in (npis[0], sent[0]["ndc"]) if value in kept] == []
    assert f"| {sent[0]['ndc']} | {npis[0]} | 1 |" in Checked(summary).markdown


def test_a_team_s_own_checks_run_on_the_views_as_the_reader(ledger, configure):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, price=900)])
    ledger.deliver(None, [claim(3, price=900)])
    rules = {
        "costly": {"fail_when": "price > 500", "by": "npi"},
        "each_fill": {"fail_when": "price > 500", "by": ["id", "ndc"]},
        "busy": {"fail_when": "claim_count > 1", "view": "pharmacy_daily"},
        "prying": {"fail_when": "EXISTS (SELECT FROM ledger.revisions)"},
        "no_view": {"fail_when": "true", "view": "absent"},
    }
    configure(checks=[{"name": name, "checkpoints": "claims", **rule} for name, rule in rules.items()])

    summary = check_revision(ledger.settings, 1)

    checked = Checked(summary)
    assert checked.flags["costly"] == f"Rows fail this check in {NPI}: 1 of 2 rows (50.00%)."
    assert len(rows_behind(ledger, checked, "costly")) == len(rows_behind(ledger, checked, "busy")) == 1
    assert claim(2)["id"] in checked.markdown
    assert claim(2)["id"] not in summary.markdown + summary.model_dump_json()
    prying, no_view = (flag.message for flag in summary.flags if flag.code == "broken_check")
    assert prying.startswith("The check prying couldn't run: permission denied")
    assert '"analytics.absent" does not exist' in no_view


def test_a_waiver_holds_until_it_expires(ledger, configure):
    ledger.deliver(PHARMACIES, claims([1], npi=UNKNOWN_NPI))

    for until, status in (("2999-01-01", "pass"), ("2020-01-01", "flagged")):
        configure(waivers=[{"flag": "out_of_scope_share", "reason": "New chain", "until": until}])
        checked = check(ledger)
        assert (checked.status, list(checked.flags)) == (status, ["out_of_scope_share"])
        assert ("Waived: New chain" if status == "pass" else "expired on 2020-01-01") in checked.markdown


def test_from_the_command_line(ledger, hippo):
    assert "no revision yet" in hippo("qa", "claims", "--direct", expect=2).stderr
    ledger.deliver(PHARMACIES, claims([1], npi=UNKNOWN_NPI))

    assert hippo("qa", "claims", "--direct", "--strict", "--json", expect=3).json["status"] == "flagged"
