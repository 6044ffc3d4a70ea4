"""resolve, withdraw and --replace, and how explain and diff tell of them."""

import hashlib
from decimal import Decimal

import pytest

from hippo import audit
from hippo.errors import ConfigError, DataError, SourceError
from hippo.pipeline import run_direct
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, UNKNOWN_NPI, claim, revert, uuid


def causes(settings, start, end, month=None):
    bridge = audit.diff(settings, start, end, month)
    assert bridge["from_value"] + sum(row["value"] for row in bridge["causes"]) == bridge["to_value"]
    assert bridge["from_claims"] + sum(row["claims"] for row in bridge["causes"]) == bridge["to_claims"]
    return {row["cause"]: (row["claims"], row["value"]) for row in bridge["causes"]}


def test_a_resolution_holds_until_a_further_variant_arrives(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(1, price="x")])
    ledger.deliver(claims=[claim(1, price=5)])
    (conflict,) = audit.conflicts(settings)["conflicts"]
    assert [(v["variant"], v["valid"], v["fields"]["price"]) for v in conflict["variants"]] == [
        (1, True, "10.000000"),
        (2, False, '"x"'),
        (3, True, "5.000000"),
    ]
    with pytest.raises(ConfigError, match="Keep one of: 1, 3"):
        audit.resolve(settings, uuid(1), 2, "invalid")

    assert audit.resolve(settings, uuid(1), 3, "the partner confirmed")["gross_value"] == 5
    assert not audit.resolve(settings, uuid(1), 3, "a retry")["new_revision"]
    assert ledger.deliver(claims=[claim(1, price="x"), claim(1)])["gross_value"] == "5.000000"
    assert ledger.deliver(claims=[claim(1, price=6)])["conflicted_ids"] == 1


def test_decisions_record_who_and_why_and_can_be_undone(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(1, price=5)])
    audit.resolve(settings.model_copy(update={"actor": "finance"}), uuid(1), 1, "it's 100%s {right}")
    undone = audit.resolve(settings, uuid(1), None, "second thoughts", undo=True)

    assert (undone["revision"], undone["in_scope_claims"], undone["conflicted_ids"]) == (3, 0, 1)
    resolved = audit.revisions(settings)["revisions"][1]
    assert (resolved["actor"], resolved["cause"], resolved["reason"]) == ("finance", "resolve", "it's 100%s {right}")
    assert [row["status"] for row in audit.explain(settings, uuid(1))["history"]] == [
        "conflicted",
        "active",
        "conflicted",
    ]
    with pytest.raises(ConfigError, match="Say why"):
        audit.resolve(settings, uuid(1), 1, " ")


def test_a_withdrawn_file_loses_its_effect_under_any_name(ledger, settings):
    wrong = [claim(1), claim(2, price=99), claim(3)]
    ledger.deliver(PHARMACIES, [claim(1), claim(2)])
    ledger.deliver(claims={"wrong.json": wrong})
    withdrawn = audit.withdraw(settings, "wrong.json", "sent by mistake")

    assert (withdrawn["in_scope_claims"], withdrawn["gross_value"], withdrawn["conflicted_ids"]) == (2, 20, 0)
    assert not audit.withdraw(settings, "wrong.json", "a retry")["new_revision"]
    assert not ledger.deliver(claims={"renamed.json": wrong})["new_revision"]
    assert [found["withdrawn"] for found in audit.explain(settings, uuid(1))["occurrences"]] == [False, True]
    assert audit.withdraw(settings, "wrong.json", "it was right", undo=True)["conflicted_ids"] == 1


@pytest.mark.parametrize("name", ["cut.json", "notes.docx"])
def test_a_file_that_never_loaded_can_be_withdrawn(ledger, settings, name):
    ledger.deliver(PHARMACIES)
    request = ledger.request(claims={"good.json": [claim(1)], name: "[{"}, export=False)
    with pytest.raises(SourceError):
        run_direct(settings, request)
    audit.withdraw(settings, hashlib.sha256(b"[{").hexdigest()[:8], "unreadable")

    assert run_direct(settings, request).figures["in_scope_claims"] == 1


def test_withdrawing_a_snapshot_restores_the_one_before_but_never_none(ledger, settings):
    ledger.deliver({"first.csv": PHARMACIES}, [claim(1, npi=OTHER_NPI)])
    ledger.deliver({"second.csv": f"npi,chain\n{NPI},saint\n"})

    assert audit.withdraw(settings, "second.csv", "incomplete")["in_scope_claims"] == 1
    with pytest.raises(DataError, match="empty pharmacy list"):
        audit.withdraw(settings, "first.csv", "the last one")


def test_replace_swaps_versions_in_one_revision(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2), claim(3)], into="feed")
    corrected = {"claims": [claim(1), claim(2, price=12), claim(4)], "into": "feed", "replace": ["claims.json"]}
    result = ledger.deliver(**corrected)

    assert (result["revision"], result["gross_value"], result["conflicted_ids"]) == (2, "32.000000", 0)
    assert causes(settings, 1, 2) == {"new_claims": (1, 10), "withdrawals": (-1, -8)}
    assert not ledger.deliver(**corrected)["new_revision"]


def test_replace_also_mends_a_conflict_that_was_already_published(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)], into="feed")
    ledger.deliver(claims=[claim(1, price=12)], into="feed")
    with pytest.raises(ConfigError, match="matches 2 files"):
        audit.withdraw(settings, "claims.json", "which one?")

    assert (
        ledger.deliver(claims=[claim(1, price=12)], into="feed", replace=["claims.json"])["gross_value"] == "12.000000"
    )


@pytest.mark.parametrize("path", ["claims.json", "typo.json"])
def test_replace_needs_an_earlier_version(ledger, path):
    ledger.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(ConfigError, match="replace"):
        ledger.deliver(claims=[claim(1, price=12)], replace=[path])


def test_diff_gives_each_cause_its_share(ledger, settings):
    april = "2024-04-10"
    ledger.deliver(
        PHARMACIES, [claim(1), claim(2, price=20), claim(3, npi=OTHER_NPI, price=40), claim(4, timestamp=april)]
    )
    arrivals = [claim(2, price=21), claim(5, price=0.000001), claim(6, price=160, timestamp=april)]
    ledger.deliver(f"npi,chain\n{NPI},saint\n", arrivals, [revert(100, 1)])
    audit.resolve(settings, uuid(2), 2, "corrected")

    march = {
        "late_claims": (1, Decimal("0.000001")),
        "reverts": (-1, -10),
        "conflicts": (-1, -20),
        "resolutions": (1, 21),
        "scope": (-1, -40),
    }
    assert causes(settings, 1, 3, "2024-03") == march
    assert causes(settings, 1, 3) == march | {"new_claims": (1, 160)}
    assert causes(settings, 3, 2) == {"resolutions": (-1, -21)}
    assert causes(settings, 0, 1) == {"new_claims": (4, 80)}


def test_explain_gives_every_status_and_occurrence(ledger, settings):
    claims = [claim(1), claim(2), claim(3, npi=UNKNOWN_NPI), claim(4), claim(4, price=1), claim(5, ndc="1")]
    ledger.deliver(PHARMACIES, claims, [revert(100, 2)])
    statuses = [audit.explain(settings, uuid(number))["status"] for number in (1, 2, 3, 4, 5, 6, 100)]

    assert statuses == ["active", "reversed", "out_of_scope", "conflicted", "invalid", "unknown", "active"]
    path = ledger.folder / "delivery-1/claims/claims.json"
    assert [(o["path"], o["sha256"], o["position"]) for o in audit.explain(settings, uuid(4))["occurrences"]] == [
        (str(path), hashlib.sha256(path.read_bytes()).hexdigest(), position) for position in (4, 5)
    ]
    assert [(str(r["id"]), r["status"]) for r in audit.explain(settings, uuid(2))["reverts"]] == [(uuid(100), "active")]
