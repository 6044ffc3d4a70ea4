"""Seeded histories of feeds, lived by the compute step and by the oracle. Each test takes 40 side by side."""

from collections import Counter, defaultdict
from dataclasses import replace
from random import Random

import pytest

from tests.support.computing import Computing
from tests.support.oracle import Oracle
from tests.support.oracle_reconciling import terms
from tests.support.random_feeds import FEEDS, RandomFeed
from tests.support.random_records import RandomRecords
from tests.support.seeds import seeds

HISTORIES, REVISIONS = 40, 4
UNTRUSTED = ("conflicted", "overruled", "superseded", "withdrawn")


def move(chance, feed, oracle):
    """Files come in any order and batching, replace each other, leave and return."""
    luck = chance.random()
    if luck < 0.2 and (admitted := sorted(oracle.files.keys() - oracle.withdrawn)):
        oracle.withdrawn.add(chance.choice(admitted))
    elif luck < 0.5 and oracle.withdrawn:
        oracle.reinstate(chance.choice(sorted(oracle.withdrawn)))
    if luck > 0.1:
        names = [f"month{chance.randint(1, 2)}_{chance.randint(1, 12)}.txt" for _ in range(chance.randint(1, 2))]
        oracle.admit_folder(feed.definition, {name: feed.file() for name in names})


@pytest.mark.parametrize("seed", seeds(25))
def test_the_compute_step_agrees_with_the_oracle(tmp_path, seed):
    chance, computing, kinds = Random(seed), Computing(tmp_path), list(FEEDS.values())
    feeds = [RandomFeed(replace(kinds[n % len(kinds)], name=f"feed-{n}"), chance) for n in range(HISTORIES)]
    oracles, world, outcomes = {feed: Oracle() for feed in feeds}, RandomRecords(chance), Counter()
    definitions = {feed.definition.name: feed.definition.yaml() for feed in feeds}
    for _ in range(REVISIONS):
        chains = world.snapshot()
        for feed, oracle in oracles.items():
            oracle.chains = chains
            move(chance, feed, oracle)
        periods = {npi: [(None, None, it)] if isinstance(it, str) else it for npi, it in chains.items()}
        pharmacies = [(npi, first, last) for npi in periods for first, last, _ in periods[npi]]
        computing.revise({file for oracle in oracles.values() for file in oracle.counted()}, pharmacies, definitions)
        by_feed = defaultdict(list)
        for record in computing.records:
            by_feed[record["feed"]] += [record] * (record["outcome"] not in UNTRUSTED)
            outcomes[record["outcome"]] += 1
        for feed, oracle in oracles.items():
            assert_agrees(computing, feed.definition.name, by_feed[feed.definition.name], oracle.state())
    assert outcomes.keys() >= {
        "reversed",
        "replaced",
        "tied",
        "adjustment",
        "ambiguous",
        "no_claim",
        "repeated",
        "withdrawn",
    }


def assert_agrees(computing, feed, records, state):
    netted = state.netted
    claims = {it["id"]: (it["outcome"], it["price"]) for it in records if it["kind"] == "claims"}
    assert claims == {identity: (outcome, netted.amount(identity)) for identity, outcome in netted.of_claim.items()}
    reverts = {it["id"]: (it["outcome"], it["target_id"]) for it in records if it["kind"] == "reverts"}
    assert reverts == {
        identity: (outcome, netted.applies_to.get(identity, netted.reverts[identity].claim_id))
        for identity, outcome in netted.of_revert.items()
    }
    reversed_claims = [claim for identity, claim in state.in_scope.items() if identity in state.reversed]
    values = (sum(claim.price for claim in claims) for claims in (state.in_scope.values(), reversed_claims))
    assert [computing.moved[feed, place] for place in range(4)] == [len(state.in_scope), len(reversed_claims), *values]
    # The compute step has only the valid rows of the files that count.
    state.files = [
        (source, True, [row for row in rows if hasattr(row[2], "feed")])
        for source, counts, rows in state.files
        if counts
    ]
    for amount in ("price", "plan_paid"):
        found = {
            key[:4]: value for key, value in computing.terms.items() if key[0] == feed and key[4] == amount and value
        }
        assert found == {key: value for key, value in terms(state, amount).items() if value}
