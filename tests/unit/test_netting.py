"""The netting rules, case by case, through staging and the compute step. No server takes part."""

from collections import defaultdict
from itertools import permutations

import pytest

from tests.support.computing import Computing
from tests.support.ledger import NPI
from tests.support.partner import MATCHED, SIGNED, STATUS, VERSIONS, definition, extract

BY_TIME = STATUS + "versions: {match: [RX], order: AT}\n"
SAME_ID = STATUS + "reversals: {order: AT}\n"
NAMED = STATUS + "reversals: {claim_id: [ORIGINAL], order: AT}\n"
UNORDERED = STATUS + "reversals: {match: [RX]}\n"
TWO_PARTS = STATUS + "versions: {match: [RX], order: [PAID_ON, {column: SEQ, number: true}]}\n"

# The feed, its rows, the net value, and each row's outcome.
CASES = {
    "a later sequence replaces": (VERSIONS, ["1 P 100", "2 P 80 seq=2"], 80, "replaced active"),
    "10 comes after 9": (VERSIONS, ["1 P 100 seq=9", "2 P 80 seq=10"], 80, "replaced active"),
    "a rebill replaces": (BY_TIME, ["1 B1 100", "2 B3 120 at=10"], 120, "replaced active"),
    "the date goes before the number": (TWO_PARTS, ["1 P 1 seq=7", "2 P 2 paid_on=2024-02-01"], 2, "replaced active"),
    "versions of one order conflict": (VERSIONS, ["1 P 1", "2 P 2 seq=2", "3 P 3 seq=2"], 0, "replaced tied tied"),
    "a later version ends that": (VERSIONS, ["1 P 1", "2 P 2", "3 P 3 seq=2"], 3, "replaced replaced active"),
    "a deletion reverses": (VERSIONS, ["1 P 100", "2 P 80 seq=2", "3 R - seq=3"], 0, "replaced reversed reversal"),
    "an adjustment goes with its version": (
        VERSIONS,
        ["1 P 100", "2 A -5 seq=2", "3 P 80 seq=3"],
        80,
        "replaced adjustment active",
    ),
    "a small negative row adjusts": (SIGNED, ["1 P 1000", "1 P -5"], 995, "active adjustment"),
    "an equal negative row reverses": (SIGNED, ["1 P 1000", "1 P -1000"], 0, "reversed reversal"),
    "no price falls below zero": (SIGNED, ["1 P 10", "1 P -11"], 10, "active no_claim"),
    "paid again": (SAME_ID, ["1 P 100", "1 R 100 at=10", "1 P 100 at=11"], 100, "reversed reversal active"),
    "reversed twice": (SAME_ID, ["1 P 100", "1 R 100 at=10", "1 R 100 at=11"], 0, "reversed reversal repeated"),
    "paid twice is paid once": (SAME_ID, ["1 P 100", "1 P 100 at=10"], 100, "active repeated"),
    "paid twice differently": (SAME_ID, ["1 P 100", "1 P 90 at=10"], 0, "tied tied"),
    "only reversals have a time": (SAME_ID, ["1 P 100 at=", "1 R 100"], 0, "reversed reversal"),
    "a named claim goes whatever the amount": (NAMED, ["1 P 100", "2 R 7 original=1 at=8"], 0, "reversed reversal"),
    "an adjustment needs no drug": (NAMED, ["1 P 100", "2 A 2.5 original=01 ndc= qty="], 102.5, "active adjustment"),
    "the secondary claim is reversed": (
        MATCHED,
        ["1 P 500", "2 P 50 at=10", "3 R -50 at=11"],
        500,
        "active reversed reversal",
    ),
    "an earlier claim of another amount": (MATCHED, ["1 P 100", "2 R 98 at=10"], 0, "reversed reversal"),
    "not a later claim": (MATCHED, ["1 P 100 at=10", "2 R 100"], 100, "active no_claim"),
    "not the rebill": (UNORDERED, ["1 R -100", "2 P 80"], 80, "no_claim active"),
    "no amount and two claims": (MATCHED, ["1 P 100", "2 R -", "3 P 60"], 160, "active ambiguous active"),
    "an amount settles the other": (
        MATCHED,
        ["1 P 100", "2 P 60", "3 R - at=10", "4 R 60 at=10"],
        0,
        "reversed reversed reversal reversal",
    ),
    "an adjustment and two claims": (MATCHED, ["1 P 5", "2 P 5 at=10", "3 A 1 at=11"], 10, "active active ambiguous"),
    "the adjusted amount is reversed": (
        MATCHED,
        ["1 P 100", "2 A -5 at=10", "3 P 7 at=11", "4 R 95 at=12"],
        7,
        "reversed adjustment active reversal",
    ),
    "leading zeros don't count": (MATCHED, ["1 P 100 rx=00123", "2 R 100 rx=123 at=10"], 0, "reversed reversal"),
}


@pytest.fixture(scope="module")
def netted(tmp_path_factory):
    """By case: the net value and the outcomes, for each order in which its rows can come, one to a revision."""
    computing, deliveries = Computing(tmp_path_factory.mktemp("netting")), {}
    for number, (case, (_, rows, *_)) in enumerate(CASES.items()):
        for turn, order in enumerate(list(permutations(range(len(rows))))[:: len(rows) - 1]):
            deliveries[f"feed-{number}-{turn}"] = case, order
    definitions = {feed: definition(CASES[case][0], feed) for feed, (case, _) in deliveries.items()}
    counted, files = set(), {}
    for revision in range(4):
        for feed, (case, order) in deliveries.items():
            for place in order[revision : revision + 1]:
                files[feed, place] = feed, extract(CASES[case][1][place]).encode()
        computing.revise(counted := counted | set(files.values()), [(NPI, None, None)], definitions)
    outcomes, found = {record["file"]: record["outcome"] for record in computing.records}, defaultdict(set)
    for feed, (case, order) in deliveries.items():
        value = computing.moved[feed, 2] - computing.moved[feed, 3]
        found[case].add((value, " ".join(outcomes[files[feed, place]] for place in sorted(order))))
    return found


@pytest.mark.parametrize("case", CASES)
def test_rows_net_alike_in_any_order_of_arrival(netted, case):
    assert netted[case] == {CASES[case][2:]}
