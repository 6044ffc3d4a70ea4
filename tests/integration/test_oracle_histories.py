"""Seeded random histories, lived by the ledger and by an oracle that shares no code with it."""

from random import Random

import pytest

from hippo.pipeline import run_direct
from hippo.request import RunRequest
from hippo.sample import write_sample
from tests.support.agreement import assert_agrees, assert_lives_alike
from tests.support.histories import FeedHistory, History, pharmacy_file, share_secret
from tests.support.ledger import Ledger, write
from tests.support.oracle import Oracle
from tests.support.random_feeds import FEEDS, RandomFeed
from tests.support.random_records import NPIS, RandomRecords
from tests.support.seeds import most_moves, seeds


@pytest.mark.parametrize("seed", seeds(24))
def test_a_random_history(ledger, new_settings, seed, request):
    assert_lives_alike(History(ledger, seed), new_settings, most_moves(request))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_random_history_of_feeds(ledger, new_settings, seed, request):
    assert_lives_alike(FeedHistory(ledger, seed), new_settings, most_moves(request))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_random_history_of_matched_reversals(ledger, new_settings, seed, request):
    assert_lives_alike(FeedHistory(ledger, seed, ["matched", "matched-too"]), new_settings, most_moves(request))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_random_history_of_versions_and_replaced_files(ledger, new_settings, seed, request):
    assert_lives_alike(
        FeedHistory(ledger, seed, ["versioned", "restated", "signed"]), new_settings, most_moves(request)
    )


@pytest.mark.parametrize("seed", seeds(8))
def test_order_and_batching_do_not_matter(new_settings, tmp_path, seed):
    chance = Random(seed)
    world, oracle = RandomRecords(chance), Oracle()
    records = [(kind, record) for kind in ("claims", "reverts") for _ in range(8) for record in world.records(kind)]
    # Batches with the same bytes would be one file, and count their invalid records once.
    records = list(dict.fromkeys(records))
    oracle.chains = world.snapshot()
    for kind, record in records:
        oracle.admit(kind, record.encode())
    for runs in (1, 3, 7):
        ledger = Ledger(new_settings(), tmp_path / f"in-{runs}-runs")
        chance.shuffle(records)
        for run in range(runs):
            files = ([record for of, record in records[run::runs] if of == kind] for kind in ("claims", "reverts"))
            answer = ledger.deliver(pharmacy_file(oracle.chains), *map(world.file, files), accept_anomalies=True)
        assert_agrees(ledger, answer["revision"], oracle.state())


@pytest.mark.parametrize("seed", seeds(8))
def test_order_and_batching_do_not_matter_to_feeds(new_settings, tmp_path, seed):
    chance, oracle = Random(seed), Oracle(chains=dict.fromkeys(NPIS, "saint"))
    feeds = [RandomFeed(definition, chance) for definition in FEEDS.values()]
    rows = {feed: [row for _ in range(4) for row in feed.rows()] for feed in feeds}
    for feed in feeds:
        oracle.admit_folder(feed.definition, {"all_1.txt": feed.file(rows[feed])})
    state = oracle.state()
    assert {claim.feed for claim in state.standing.values()} >= set(list(FEEDS)[:5])
    assert {state.claims[identity].feed for identity in state.reversed} >= set(list(FEEDS)[:5])
    for runs in (1, 6):
        ledger = Ledger(new_settings(), tmp_path / f"in-{runs}-runs")
        share_secret(ledger.settings)
        paths = [str(write(ledger.folder / f"{name}.yaml", definition.yaml())) for name, definition in FEEDS.items()]
        for feed in feeds:
            chance.shuffle(rows[feed])
        for run in range(runs):
            for feed in feeds:
                write(ledger.folder / feed.definition.name / f"part{run}_1.txt", feed.file(rows[feed][run::runs]))
            answer = ledger.deliver(pharmacy_file(oracle.chains), feeds=paths, accept_anomalies=True)
        assert_agrees(ledger, answer["revision"], state)


def test_two_feeds_may_send_the_same_bytes(ledger):
    oracle, paths = Oracle(chains=dict.fromkeys(NPIS, "saint")), []
    share_secret(ledger.settings)
    content = RandomFeed(FEEDS["matched"], Random(0)).file()
    for name in ("matched", "matched-too"):
        write(ledger.folder / name / "same.txt", content)
        paths.append(str(write(ledger.folder / f"{name}.yaml", FEEDS[name].yaml())))
        oracle.admit_folder(FEEDS[name], {"same.txt": content})
        answer = ledger.deliver(pharmacy_file(oracle.chains), feeds=paths, accept_anomalies=True)
        assert_agrees(ledger, answer["revision"], oracle.state())


@pytest.mark.slow
def test_the_sample(ledger, tmp_path):
    write_sample(tmp_path / "sample")
    oracle = Oracle()
    oracle.admit_folders(tmp_path / "sample")
    run_direct(ledger.settings, RunRequest(sample=True))
    assert_agrees(ledger, 1, oracle.state())
