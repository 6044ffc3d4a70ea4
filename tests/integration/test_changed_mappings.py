"""A feed file that reads the same rows differently undoes no decision, and reports no change that didn't happen."""

import pytest

from hippo import audit
from tests.support.partner import FIELDS, VERSIONS, Partner

WITH_COPAY = FIELDS.replace("}", ", patient_paid: COPAY}")
DISAGREEING = ["T1 P 10 copay=1", "T1 P 11 copay=1", "T1 P twelve copay=1"]


def figures(result):
    return float(result["non_reversed_value"]), result["conflicted_ids"]


@pytest.fixture
def resolved(ledger, settings):
    acme = Partner(ledger)
    acme.send("1.csv", *DISAGREEING)
    audit.resolve(settings, audit.explain_in_feed(settings, "acme", ["T1"])["id"], 2, "the partner confirmed it")
    return acme


def test_a_resolution_outlives_each_reread(resolved, ledger, settings):
    for rest in ("", "keep: {plan: PLAN}"):
        resolved.define(rest, fields=WITH_COPAY)
        assert figures(resolved.send(reread=True)) == (11, 0)
    assert ledger.rows("SELECT patient_paid, attributes FROM analytics.claims") == [(1, {"plan": "gold"})]
    assert audit.verify(settings)["problems"] == []

    claim_id = audit.explain_in_feed(settings, "acme", ["T1"])["id"]
    assert figures(audit.resolve(settings, claim_id, None, "the partner erred", undo=True)) == (0, 1)


def test_a_resolution_outlives_a_resend_under_another_mapping_but_not_a_new_variant(resolved):
    resolved.define(fields=WITH_COPAY)
    assert figures(resolved.send("2.csv", *DISAGREEING, "T2 P 100")) == (111, 0)
    assert figures(resolved.send("3.csv", "T1 P 13")) == (100, 1)


def test_rows_that_a_new_field_tells_apart_conflict_again(resolved):
    assert figures(resolved.send("2.csv", "T1 P 11 copay=2")) == (11, 0)
    resolved.define(fields=WITH_COPAY)
    assert figures(resolved.send(reread=True)) == (0, 1)


def test_a_choice_between_versions_of_one_order_outlives_a_reread(ledger, settings):
    acme = Partner(ledger, VERSIONS)
    acme.send("1.csv", "T1 P 100", "T2 P 80")
    audit.resolve(settings, audit.explain_in_feed(settings, "acme", ["T2"])["id"], 1, "the partner confirmed it")
    acme.define(VERSIONS + "keep: {plan: PLAN}")
    assert figures(acme.send(reread=True)) == (80, 0)


@pytest.mark.parametrize("reread", [False, True])
def test_adjusted_and_reversed_claims_that_are_read_again_move_nothing(ledger, settings, reread):
    acme, paid = Partner(ledger, VERSIONS), ["T1 P 200", "T2 P 50 rx=2"]
    acme.send("1.csv", *paid, "T3 A -5 seq=2", "T4 R 50 rx=2 seq=2")
    acme.define(VERSIONS + "keep: {plan: PLAN}")
    result = acme.send(reread=True) if reread else acme.send("2.csv", *paid)

    assert figures(result) == (195, 0)
    assert [name for name, moved in result["changes"].items() if float(moved) and "files" not in name] == []
    assert [row for row in audit.diff(settings, 1, 2)["causes"] if row["claims"] or row["value"]] == []
