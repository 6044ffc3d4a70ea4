"""Compare what the ledger publishes with what the oracle expects."""

import csv
import shutil
from collections import Counter
from fractions import Fraction
from itertools import combinations, pairwise

from hippo import audit
from hippo.jsonable import jsonable
from tests.support.lake import assert_same_as_views
from tests.support.ledger import Ledger
from tests.support.oracle_reconciling import terms

CLAIMS = """
    SELECT id, npi, ndc, price, quantity, timestamp, feed, chain, reversed, reversed_at, attributes
    FROM analytics.claims
"""
TERMS = """
    SELECT feed, to_char(fill_month, 'YYYY-MM'), to_char(paid_month, 'YYYY-MM'), term, sum(value)
    FROM viewed_terms JOIN files ON id = file_id WHERE amount = '{amount}' GROUP BY 1, 2, 3, 4 HAVING sum(value) <> 0
"""
TRANSACTIONS = """
    SELECT feed, to_char(claim_date, 'YYYY-MM'), to_char(paid_date, 'YYYY-MM'), sum({amount})
    FROM analytics.transactions GROUP BY 1, 2, 3 HAVING sum({amount}) <> 0
"""
REVERT_TOTALS = """
    SELECT finding, detail, count FROM quality.summary WHERE finding IN ('revert_targets', 'before_claim', 'repeat')
"""
REVERTS_ONE_BY_ONE = """
    SELECT finding, detail, count(*) FROM quality.revert_relationships, LATERAL (
        VALUES ('revert_targets', target, true), ('before_claim', '', before_claim), ('repeat', '', repeat)
    ) AS marks (finding, detail, applies)
    WHERE applies GROUP BY 1, 2
"""


def assert_agrees(ledger, revision, state):
    """Returns the export's files."""
    figures = jsonable(audit.metrics(ledger.settings, revision))
    assert {name: figures[name] for name in state.figures()} == state.figures()
    assert sorted((*row[:-1], row[-1] or {}) for row in ledger.rows(CLAIMS, revision, role="reader")) == [
        (
            identity,
            *claim[:6],
            state.chain_of(claim),
            identity in state.reversed,
            state.reversed.get(identity),
            dict(claim.attributes),
        )
        for identity, claim in sorted(state.in_scope.items())
    ]
    assert dict(ledger.rows("SELECT revert_id, claim_id FROM quality.revert_relationships", revision)) == {
        identity: revert.claim_id for identity, revert in state.reverts.items()
    }
    for query in (REVERT_TOTALS, REVERTS_ONE_BY_ONE):
        assert {row[:2]: row[2] for row in ledger.rows(query, revision)} == state.revert_findings()
    assert_reconciles(ledger, revision, state)
    assert_same_as_views(ledger, revision, ["claims", "transactions"])
    exported = ledger.exported(revision)
    assert exported["pharmacy_daily.csv"].decode() == state.pharmacy_daily().decode()
    assert exported["ndc_pricing.csv"].decode() == state.ndc_pricing().decode()
    return exported


def assert_reconciles(ledger, revision, state):
    """Every term of every feed and month, on both bases; each file's equations; and the transactions."""
    for amount in ("price", "plan_paid"):
        found = ledger.rows(TERMS.format(amount=amount), revision)
        expected = {key: value for key, value in terms(state, amount).items() if value}
        assert {tuple(key): value for *key, value in found} == expected
        moved = ledger.rows(TRANSACTIONS.format(amount=amount), revision, role="reader")
        assert {(*key, "net"): value for *key, value in moved} == {k: v for k, v in expected.items() if k[3] == "net"}
    whole = audit.reconcile(ledger.settings, revision=revision)
    assert whole["net"] == sum(file["net"] for file in whole["files"]) == state.non_reversed_value()
    for result in (whole, *whole["files"]):
        less = [item["value"] for item in result["items"]]
        assert (result["received"] - sum(less[:3]), result["billed"] - sum(less[3:])) == (
            result["billed"],
            result["net"],
        )


def assert_open_items_are_listed(settings, path):
    """The lines of the CSV add up to the terms, by file and for a month on each basis."""
    for options in ({}, {"month": "2024-01"}, {"month": "2024-02", "basis": "paid"}):
        result, listed = audit.reconcile(settings, csv=path, **options), Counter()
        date = "paid_date" if options.get("basis") else "claim_date"
        for row in csv.DictReader(path.read_text().splitlines()):
            if row[date] or not options:
                listed[row["file"], row["cause"]] += Fraction(row["amount"] or 0)
        items = {(file["path"], it["cause"]): it["value"] for file in result["files"] for it in file["items"][3:]}
        assert {key: value for key, value in listed.items() if value} == {key: it for key, it in items.items() if it}


def assert_bridges(settings, states, start, end, month=None):
    """Returns the causes that moved a claim."""
    bridge = audit.diff(settings, start, end, month)
    values = [states[revision].non_reversed_value(month or "") for revision in (start, end)]
    assert [bridge["from_value"], bridge["to_value"]] == values
    assert sum(Fraction(cause["value"]) for cause in bridge["causes"]) == values[1] - values[0]
    assert sum(cause["claims"] for cause in bridge["causes"]) == bridge["to_claims"] - bridge["from_claims"]
    return {cause["cause"] for cause in bridge["causes"] if cause["claims"] or cause["value"]}


def assert_lives_alike(history, new_settings, most_moves):
    """After each move. For a whole history also from the past, by diffs, and once rebuilt, purged or not."""
    ledger, settings, exports = history.ledger, history.settings, {}
    for answer in history.live(most_moves):
        exports[answer["revision"]] = assert_agrees(ledger, answer["revision"], history.states[-1])
    states = history.states
    assert_open_items_are_listed(settings, ledger.folder / "open.csv")
    if most_moves:
        return

    only_cause = {"resolve": "resolutions", "withdraw": "withdrawals", "change_snapshot": "scope"}
    for start, end in pairwise(range(len(states))):
        causes = assert_bridges(settings, states, start, end)
        if cause := only_cause.get(history.moves[end].removeprefix("undo_")):
            assert causes <= {cause}
    for pair in history.chance.sample(list(combinations(range(len(states)), 2)), 20):
        month = history.chance.choice([None, "2024-01", "2024-02"])
        assert_bridges(settings, states, *history.chance.sample(pair, 2), month)

    shutil.rmtree(settings.home / "output")
    assert {revision: assert_agrees(ledger, revision, states[revision]) for revision in exports} == exports
    if history.seed % 2 == 0:
        audit.purge(settings, "it must change no answer", older_than="0 days")
    assert audit.verify(settings)["problems"] == []

    restored = Ledger(new_settings(retained_url=str(settings.home / "retained")), ledger.folder)
    audit.rebuild(restored.settings)
    assert audit.revisions(restored.settings) == audit.revisions(settings)
    assert {revision: assert_agrees(restored, revision, states[revision]) for revision in exports} == exports
