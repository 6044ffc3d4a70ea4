"""Every dollar from a partner's file to the closed month."""

import csv
from decimal import Decimal
from pathlib import Path

import pytest

from hippo import audit
from hippo.errors import ConfigError, FilesQuarantined, NotReconciled, SourceError
from tests.support.ledger import PHARMACIES, UNKNOWN_NPI, claim, revert, write
from tests.support.partner import FIELDS, MATCHED, VERSIONS, Partner, extract

DATED = FIELDS.replace("}", ", paid_date: PAID_ON, patient_paid: COPAY}")
ACME = """
name: acme
files: acme
skip_rows: 1
trailer: {starts_with: TRL, count_field: 2}
id: [TRANSACTION_ID]
fields:
  npi: PHARMACY_NPI
  ndc: {column: NDC, pad: true}
  price: {sum: [PLAN_PAID, PATIENT_PAID]}
  quantity: {column: QTY, implied_decimals: 3}
  timestamp: {column: DATE_OF_SERVICE, format: "%Y%m%d"}
status: {column: STATUS, paid: [P], reversal: [R], ignore: [J]}
reversals:
  match: [PHARMACY_NPI, RX_NUMBER, FILL_NUMBER, DATE_OF_SERVICE]
  order: {column: ADJUDICATED_AT, format: "%m/%d/%Y %H:%M:%S"}
"""
FEBRUARY = "paid_on=2024-02-05"


def terms(result):
    """Without the terms that are zero."""
    items = {item["cause"]: Decimal(item["value"]) for item in result["items"] if Decimal(item["value"])}
    return {name: Decimal(result[name]) for name in ("received", "billed", "net")} | items


def test_the_dollars_that_a_trailer_promises_are_all_shown_and_block_the_close(ledger, settings, hippo, tmp_path):
    acme = Partner(ledger, "trailer: {starts_with: TRL, count_field: 2, amount_field: 3}")
    rows = extract("T1 P 100.00", "T2 P 9000.00 ndc=0002-32", f"T3 P 5000.00 npi={UNKNOWN_NPI}")
    write(ledger.folder / "acme/january.csv", rows + "TRL,3,14100.00\n")
    expected = {"received": 14100, "billed": 14100, "rejected": 9000, "out_of_scope": 5000, "net": 100}
    run = ("run", "--direct", "--feed", acme.path, "--pharmacy-dir", write(tmp_path / "list.csv", PHARMACIES))

    for shown in (hippo(*run, "--dry-run"), hippo(*run), hippo("reconcile", "--month", "2024-01")):
        lines = [" ".join(line.split()) for line in shown.stdout.splitlines()]
        assert {"less rejected 1 9,000.00", "less out of scope 1 5,000.00", "Net 100.00"} <= set(lines)
    found = hippo(
        "reconcile", "--file", "january.csv", "--expect", "14,100.00", "--csv", tmp_path / "open.csv", "--json"
    )
    assert (terms(found.json), found.json["gap"]) == (expected, "0.000000")
    listed = csv.DictReader((tmp_path / "open.csv").read_text().splitlines())
    assert [(row["line"], row["partner_id"], row["cause"], row["reason"], row["amount"]) for row in listed] == [
        ("3", "T2", "rejected", "ndc: invalid_ndc", "9000.000000"),
        ("4", "T3", "out_of_scope", "pharmacy_not_listed", "5000.000000"),
    ]
    assert hippo("reconcile", "--expect", "14000", "--json", expect=3).json["gap"] == "-100.000000"
    assert hippo("rejects", "--json").json["rejects"][0]["amount"] == "9000.000000"

    refused = hippo("close", "2024-01", "--reason", "signed off", expect=3).stderr
    assert "rejected 9,000.00, out of scope 5,000.00" in refused and "--accept-open-items" in refused
    closed = hippo("close", "2024-01", "--reason", "known", "--accept-open-items", "--json").json
    assert (terms(closed["reconciliation"]), closed["accepted_open_items"]) == (expected, True)
    assert [row["accepted_open_items"] for row in audit.revisions(settings)["revisions"]] == [False, True]
    (entry,) = (settings.home / "retained/journal").glob("00000002-*")
    assert '"cause": "rejected"' in entry.read_text()


def test_each_term_has_its_rows(ledger, settings):
    acme = Partner(ledger, VERSIONS)
    acme.send("1.csv", "T1 P 100", "T2 P 200 rx=2", "T3 P 30 rx=3", "T4 J 7 rx=4", "T5 P 50 rx=5", "T6 P 6 rx=6 qty=0")
    rows = ["T1 P 100", "T7 P 80 seq=2", "T8 R 198 rx=2 seq=2", "T9 R -9 rx=9", "T5 P 51 rx=5", "T6 P 6 rx=6 qty=0"]
    acme.send("2.csv", *rows, "T10 R - rx=3 seq=2", "T11 P lots rx=11")

    result = audit.reconcile(settings, feed="acme")
    assert terms(result) == {
        "received": 393,
        "repeated": 106,
        "replaced": 100,
        "ignored": 7,
        "billed": 180,
        "rejected": 6,
        "conflicted": 101,
        "unmatched": -9,
        "reversal_difference": 2,
        "net": 80,
    }
    assert result["rows_without_amount"] == 1
    assert [file["received"] for file in result["files"]] == [393, 0]
    assert sorted(variant["amount"] for variant in audit.conflicts(settings)["conflicts"][0]["variants"]) == [50, 51]


def test_by_paid_date_each_transaction_is_in_its_own_month(ledger, settings):
    acme = Partner(ledger, VERSIONS, fields=DATED)
    acme.send("1.csv", "T1 P 100 copay=10", "T2 P 50 rx=2 copay=5", "T3 P 9 rx=3 paid_on=")
    acme.send("2.csv", f"T4 P 80 seq=2 copay=8 {FEBRUARY}", f"T5 R - rx=2 seq=2 {FEBRUARY}")

    def billed(month, **options):
        return audit.reconcile(settings, month=month, **options)["billed"]

    assert [billed("2024-01"), billed("2024-02")] == [89, 0]
    assert [billed("2024-01", basis="paid"), billed("2024-02", basis="paid")] == [150, -70]
    assert billed("2024-02", basis="paid", amount="patient_paid") == -7
    assert audit.reconcile(settings, month="2024-02", basis="paid")["undated"] == {"rows": 1, "value": 9}
    february = "SELECT kind, price FROM analytics.transactions WHERE paid_date > '2024-02-01' ORDER BY kind"
    assert ledger.rows(february, role="reader") == [("payment", 80), ("replacement", -100), ("reversal", -50)]


def test_the_standard_files_reconcile_too(ledger, settings):
    run = ledger.deliver(PHARMACIES, [claim(1), claim(1), claim(2, price=5)], [revert(9, 1), revert(8, 77)])
    assert terms(run["reconciliation"]) == {"received": 15, "repeated": 10, "billed": 5, "net": 5}
    assert run["reconciliation"]["rows_without_amount"] == 1


@pytest.mark.parametrize(("unmatched", "matched", "told"), [(10, 189, True), (10, 190, False), (9, 0, False)])
def test_many_unmatched_reversals_are_told_of(ledger, unmatched, matched, told):
    rows = [f"{code}{number} {code} 1 rx={number}" for number in range(matched) for code in "PR"]
    result = Partner(ledger, MATCHED).send(
        "1.csv", "T P 1 rx=999", *rows, *(f"U{n} R 1 rx=-{n}" for n in range(unmatched))
    )
    assert [alert["kind"] for alert in result["alerts"]] == ["reversals.unmatched"] * told
    assert terms(result["reconciliation"])["unmatched"] == -unmatched


def test_open_items_are_pointed_out_even_where_they_add_up_to_nothing(ledger, hippo):
    Partner(ledger).send("1.csv", "T1 P 10", "T2 P unreadable")
    assert "lists the open items" in hippo("reconcile").stdout


def test_a_close_allows_half_a_percent(ledger, settings):
    Partner(ledger).send(
        "1.csv", "T1 P 1000", "T2 P 5 qty=0", "T3 P 1000 filled=2024-02-01", "T4 P 5.01 qty=0 filled=2024-02-01"
    )
    assert not audit.close(settings, "2024-01", "signed off")["accepted_open_items"]
    with pytest.raises(NotReconciled, match=r"worth 5\.01, over 0\.5% of its net value of 1,000\.00"):
        audit.close(settings, "2024-02", "signed off")


def test_the_files_of_a_failed_run_block_the_close_until_they_are_published_or_withdrawn(ledger, settings):
    acme = Partner(ledger)
    acme.send("1.csv", "T1 P 10")
    write(ledger.folder / "acme/cut.csv", extract("T2 P 5")[:-20])
    with pytest.raises(SourceError):
        acme.send("3.csv", "T3 P 1")
    with pytest.raises(NotReconciled, match=r"unfinished run .*3\.csv and 1 more"):
        audit.close(settings, "2024-01", "signed off")
    audit.withdraw(settings, "cut.csv", "cut off")
    acme.send()
    assert audit.close(settings, "2024-01", "signed off")["non_reversed_value"] == 11


def test_a_conflict_is_shown_under_the_partners_own_id(ledger, hippo):
    Partner(ledger).send("1.csv", "T1 P 10", "T1 P 11")
    assert "(acme's T1)" in hippo("conflicts").stdout


def test_a_file_in_quarantine_blocks_the_close_also_after_a_rebuild(ledger, settings, new_settings):
    acme = Partner(ledger)
    write(ledger.folder / "acme/cut.csv", extract("T2 P 5")[:-20])
    with pytest.raises(FilesQuarantined):
        acme.send("1.csv", "T1 P 10", quarantine=True)
    audit.rebuild(restored := new_settings(retained_url=str(settings.home / "retained")))

    for each in (settings, restored):
        assert [file["path"].endswith("cut.csv") for file in audit.rejects(each)["malformed"]] == [True]
        with pytest.raises(NotReconciled, match=r"Quarantined files.*cut\.csv"):
            audit.close(each, "2024-01", "signed off")
    acme.send("cut.csv", "T2 P 5")
    assert audit.close(settings, "2024-01", "signed off")["non_reversed_value"] == 15


def test_a_published_file_is_not_malformed_for_a_wrong_flag(ledger, settings, hippo):
    ledger.deliver(PHARMACIES, [claim(1)], into="drop")
    hippo("run", "--direct", "--pharmacy-dir", ledger.folder / "drop/claims", expect=3)
    assert audit.rejects(settings)["malformed"] == []


def test_a_feeds_month_has_its_own_close_and_a_diff_takes_a_kept_column(ledger, settings):
    acme, apex = Partner(ledger, "keep: {plan: PLAN}"), Partner(ledger, name="apex")
    acme.send("1.csv", "T1 P 10")
    apex.send("1.csv", "T1 P 200")
    audit.close(settings, "2024-01", "signed off")
    acme.send("2.csv", "T2 P 3 plan=silver filled=2024-01-31")

    closed = [audit.month_metrics(settings, "2024-01", feed=feed)["closed"] for feed in ("acme", "apex", None)]
    assert [(it["closed_value"], it["adjustment_value"]) for it in closed] == [(10, 3), (200, 0), (210, 3)]
    assert [row["cause"] for row in audit.adjustments(settings, "2024-01")["causes"]] == ["late_claims"]
    parts = audit.diff(settings, 0, 4, by="plan")["parts"]
    assert [(part["key"], part["to_value"]) for part in parts] == [("", 200), ("gold", 10), ("silver", 3)]
    with pytest.raises(ConfigError, match="feed, chain, pharmacy, drug, plan"):
        audit.diff(settings, 0, 4, by="group")


@pytest.mark.parametrize("options", [{"expect": "12,50"}, {"basis": "due"}, {"amount": "fee"}, {"file": "absent.csv"}])
def test_a_wrong_option_is_refused(ledger, settings, options):
    ledger.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(ConfigError, match=f"--{next(iter(options))}"):
        audit.reconcile(settings, **options)


def test_the_synthetic_partners_tie_to_their_invoices_but_for_one_line(hippo, tmp_path):
    hippo("feed", "sample", "demo", cwd=tmp_path)
    write(tmp_path / "demo/acme.yaml", ACME)
    feeds = ("--feed", "demo/acme.yaml", "--feed", "demo/bolt.yaml")
    hippo("run", "--direct", "--no-export", *feeds, "--pharmacy-dir", "demo/pharmacies", cwd=tmp_path)

    for partner, month, total in list(csv.reader((tmp_path / "demo/invoices.csv").read_text().splitlines()))[1:]:
        options = (
            "--feed",
            partner,
            "--month",
            month,
            "--basis",
            "paid",
            "--expect",
            total,
            "--csv",
            tmp_path / "open.csv",
        )
        differs = (partner, month) == ("bolt", "2025-02")
        result = hippo("reconcile", *options, "--json", expect=3 * differs).json
    (unread,) = (row for row in csv.DictReader((tmp_path / "open.csv").read_text().splitlines()) if not row["amount"])
    line = Path(unread["file"]).read_text().splitlines()[int(unread["line"]) - 1]
    assert Decimal(result["gap"]) == Decimal(line.rpartition(",")[2].replace("..", "."))
    # It is known to be synthetic, so it isn't mixed with real files.
    assert (
        "mix 8 files"
        in hippo("run", "--direct", "--claim-dir", write(tmp_path / "a.json", [claim(1)]), expect=3).stderr
    )
