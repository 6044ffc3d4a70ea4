"""Closed months, their adjustments, and the claims behind a bridge."""

import csv
import json

import pytest
from pydantic import SecretStr

from hippo import audit
from hippo.errors import ConfigError, FilesQuarantined, PublicationHeld, TransientError
from hippo.jsonable import jsonable
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, UNKNOWN_NPI, Ledger, claim, revert, uuid
from tests.support.webhook import webhook

APRIL = {"timestamp": "2024-04-02T00:00:00"}


@pytest.fixture
def closed(ledger):
    """March is closed, in revision 2, at 60."""
    claims = [claim(1), claim(2, price=20), claim(3, npi=OTHER_NPI, price=30), claim(4, npi=UNKNOWN_NPI, price=40)]
    ledger.deliver(PHARMACIES, [*claims, claim(5, **APRIL)])
    audit.close(ledger.settings, "2024-03", "signed off")
    return ledger


def listed(result):
    return [
        (row["revision"], row["id"].int, row["cause"], row["value"], row["file"].rpartition("/")[2])
        for row in result["adjustments"]
    ]


def test_the_closed_figure_stands_and_adjustments_lead_to_the_current_one(closed, settings, new_settings):
    arrivals = {"late.json": [claim(6, price=6), claim(7), claim(8, **APRIL)], "other.json": [claim(2, price=21)]}
    run = closed.deliver(None, arrivals, {"r.json": [revert(101, 1), revert(102, 7)]})
    audit.resolve(settings, uuid(2), 2, "confirmed")
    relisted = {"list.csv": f"npi,chain\n{NPI},renamed\n{UNKNOWN_NPI},new\n"}
    with pytest.raises(PublicationHeld, match="takes 1 claims of the closed month 2024-03 out of scope"):
        closed.deliver(relisted)
    closed.deliver(relisted, accept_anomalies=True)
    withdrawn = audit.withdraw(settings, "r.json", "test data")

    result = audit.adjustments(settings, "2024-03")
    assert listed(result) == [
        (3, 2, "conflicts", -20, "other.json"),
        (3, 6, "late_claims", 6, "late.json"),
        (3, 7, "late_claims", 10, "late.json"),
        (3, 1, "reverts", -10, "r.json"),
        (3, 7, "reverts", -10, "r.json"),
        (4, 2, "resolutions", 21, "other.json"),
        (5, 3, "scope", -30, "list.csv"),
        (5, 4, "scope", 40, "list.csv"),
        (6, 1, "withdrawals", 10, "r.json"),
        (6, 7, "withdrawals", 10, "r.json"),
    ]
    assert (result["closed_value"], result["current_value"], result["count"]) == (60, 87, 10)
    view = "SELECT closed_revision, closed_value, current_value, adjustment_value FROM analytics.closed_months"
    assert closed.rows(view, role="reader") == [(2, 60, 87, 27)]
    assert (closed.rows(view, revision=3), closed.rows(view, revision=1)) == ([(2, 60, 36, -24)], [])
    assert [(row["month"], row["value"]) for row in run["moved_months"]] == [("2024-03", "-24.000000")]
    assert "2024-03 moved by -24.00" in run["notes"][-1]
    assert "2024-03 moved by +20.00" in withdrawn["notes"][0]
    assert audit.month_metrics(settings, "2024-03", 2)["non_reversed_value"] == 60
    assert audit.month_metrics(settings, "2024-04")["closed"] is None

    restored = new_settings(retained_url=str(settings.home / "retained"))
    audit.rebuild(restored)
    assert audit.adjustments(restored, "2024-03") == result
    assert audit.verify(settings)["ok"]


def test_closing_again_changes_nothing_until_the_month_is_reopened(closed, settings):
    closed.deliver(None, [claim(6)])
    again = audit.close(settings, "2024-03", "again")
    assert (again["revision"], again["new_revision"], again["non_reversed_value"]) == (2, False, 60)

    assert audit.close(settings, "2024-03", "restating", undo=True)["revision"] == 4
    for refused in (
        lambda: audit.adjustments(settings, "2024-03"),
        lambda: audit.close(settings, "2024-03", "x", True),
    ):
        with pytest.raises(ConfigError, match="not closed"):
            refused()
    assert audit.close(settings, "2024-03", "restated")["non_reversed_value"] == 70
    assert audit.adjustments(settings, "2024-03")["adjustments"] == []


@pytest.mark.parametrize("month", ["2024-13", "March", "2024-03-01", "0000-01", "2999-01"])
def test_a_wrong_month_is_refused(closed, month):
    with pytest.raises(ConfigError, match=r"YYYY-MM|hasn't begun"):
        audit.close(closed.settings, month, "signed off")


def test_a_bridge_by_chain_shows_a_pharmacy_that_changed_its_chain(closed, settings, tmp_path):
    closed.deliver(f"npi,chain\n{NPI},saint\n{OTHER_NPI},=new\n", [claim(6, price=6)], [revert(101, 6)])

    def parts(*arguments, **options):
        found = audit.diff(settings, *arguments, **options)["parts"]
        return {part["key"]: (part["from_value"], part["value"], part["to_value"]) for part in found}

    assert parts(2, 3, by="chain") == {"health": (30, -30, 0), "=new": (0, 30, 30), "saint": (40, 0, 40)}
    assert parts(3, 0, "2024-03", by="pharmacy") == {NPI: (30, -30, 0), OTHER_NPI: (30, -30, 0)}
    assert parts(1, 2, by="drug") == {}
    audit.diff(settings, 2, 3, csv=tmp_path / "claims.csv")
    rows = csv.DictReader((tmp_path / "claims.csv").read_text().splitlines())
    assert [(row["id"], row["chain"], row["cause"], row["value"]) for row in rows] == [
        (uuid(3), "health", "scope", "-30.000000"),
        (uuid(3), "'=new", "scope", "30.000000"),
        (uuid(6), "saint", "reverts", "-6.000000"),
        (uuid(6), "saint", "late_claims", "6.000000"),
    ]


def test_the_commands(closed, settings, hippo, tmp_path):
    closed.deliver(None, [claim(6, price=6)])
    printed = hippo("adjustments", "2024-03", "--csv", tmp_path / "a.csv", "--json").json

    assert printed == jsonable(audit.adjustments(settings, "2024-03", tmp_path / "a.csv"))
    assert (tmp_path / "a.csv").read_text().splitlines()[1].startswith(f"{uuid(6)},default,late_claims,1,6.000000,3,")
    assert "+6.00" in hippo("adjustments", "2024-03").stdout
    assert "adjusted by +6.00" in hippo("metrics", "--month", "2024-03").stdout
    assert "saint" in hippo("diff", 2, 3, "--by", "chain").stdout
    assert hippo("close", "2024-04", "--reason", "done", "--json").json["non_reversed_value"] == "10.000000"
    assert "no folder" in hippo("diff", 2, 3, "--csv", tmp_path / "no/a.csv", expect=2).stderr


@pytest.mark.slow
def test_a_moved_month_and_a_quarantine_are_each_told_once_and_a_dry_run_never(closed, monkeypatch):
    def fail(*arguments, **options):
        raise TransientError("The disk is full.")

    with webhook() as server:
        ledger = Ledger(closed.settings.model_copy(update={"notify_urls": SecretStr(server.url)}), closed.folder / "2")
        files = {"late.json": [claim(6, price=6.75)], "cut.json": "[{"}
        for options in ({"dry_run": True}, {}):
            with pytest.raises(FilesQuarantined):
                ledger.deliver(None, files, into="in", quarantine=True, **options)
        with pytest.raises(ConfigError):
            ledger.deliver(None, files, replace=["nope"], dry_run=True)
        ledger.deliver(None, [claim(7, **APRIL)])
        audit.withdraw(ledger.settings, "late.json", "wrong")
        with monkeypatch.context() as patch, pytest.raises(TransientError):
            patch.setattr("hippo.pipeline.export_and_prune", fail)
            ledger.deliver(None, [claim(8)], export=True)
        for _ in range(2):
            ledger.deliver(None, [claim(8)])

    assert [message["title"].removeprefix("Hippo: ") for message in server.messages] == [
        "Files quarantined: 1",
        "Revision 3 moved the closed month 2024-03",
        "Revision 5 moved the closed month 2024-03",
        "Claims run failed",
        "Revision 6 moved the closed month 2024-03",
    ]
    assert "cut.json" in server.messages[0]["message"]
    assert uuid(6) not in json.dumps(server.messages)
