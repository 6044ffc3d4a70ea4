"""A delivery that looks like an accident is refused or held, and what a run rejects is always shown."""

import json
import re

import pytest

from hippo import audit
from hippo.errors import PublicationHeld, SourceError
from tests.support.ledger import PHARMACIES, claim, revert, uuid

SECRET = "Jane Q Patient"


def claims(count, first=1, **fields):
    return [claim(number, **fields) for number in range(first, first + count)]


def reverts(count, **fields):
    return [revert(1000 + number, number, **fields) for number in range(1, count + 1)]


def is_held(ledger, **delivery):
    """A held run changes nothing, and publishes once its anomalies are accepted."""
    before = audit.revisions(ledger.settings)
    try:
        ledger.deliver(**delivery)
    except PublicationHeld:
        assert audit.revisions(ledger.settings) == before
        assert ledger.deliver(**delivery, accept_anomalies=True)["new_revision"]
        return True
    return False


def replacement_is_held(ledger, folder, old, new, kind="claims"):
    ledger.deliver(PHARMACIES, **{kind: old}, into=folder, accept_anomalies=True)
    path = ledger.folder / folder / kind / f"{kind}.json"
    return is_held(ledger, **{kind: new}, into=folder, replace=[str(path)])


@pytest.mark.slow
def test_a_replacement_is_held_when_it_drops_over_10_records_and_a_fifth(ledger):
    held = {(100, 0): True, (100, 79): True, (100, 80): False, (40, 29): True, (40, 30): False, (11, 0): True}
    found = {}
    for number, (old, new) in enumerate(held):
        # An empty file is one file, whatever its name, so each gets bytes of its own.
        shorter = json.dumps(claims(new, 1000 * number)) + " " * number
        found[old, new] = replacement_is_held(ledger, f"case-{number}", claims(old, 1000 * number), shorter)
    assert found == held


def test_a_replacement_drops_the_ids_that_it_lacks_however_long_it_is(ledger):
    assert replacement_is_held(ledger, "other-claims", claims(50), claims(50, first=51))
    assert not replacement_is_held(ledger, "corrected", claims(50, first=201), claims(50, first=201, price=11))


def test_a_replacement_of_reverts_is_held_too(ledger):
    assert replacement_is_held(ledger, "reverts", reverts(50), reverts(5), kind="reverts")


@pytest.mark.slow
def test_a_file_is_held_when_at_least_10_and_over_half_of_its_records_are_invalid(ledger):
    ledger.deliver(PHARMACIES)
    held = {(90, 0): True, (10, 0): True, (9, 0): False, (10, 9): True, (10, 10): False, (51, 50): True}
    found = {}
    for number, (invalid, valid) in enumerate(held):
        records = claims(invalid, 1000 * number, price="10") + claims(valid, 1000 * number + 500)
        found[invalid, valid] = is_held(ledger, claims=records)
    assert found == held


AGAIN = {
    "with quoted prices": {"claims": claims(90, price="10")},
    "with prices in cents": {"claims": claims(90, price=1000)},
    "half invalid and half in conflict": {"claims": claims(6, price="10") + claims(6, first=7, price=1000)},
    "as reverts with other dates": {"reverts": reverts(20, timestamp="2024-03-06")},
    "beside a large good file": {"claims": {"small.json": claims(20, price="10"), "large.json": claims(2000, 100)}},
    "one to a file": {"claims": {f"{number}.json": [claim(number, price="10")] for number in range(1, 31)}},
}


@pytest.mark.slow
def test_a_small_file_sent_again_cannot_quietly_retract_its_records(ledger):
    ledger.deliver(PHARMACIES, claims(90), reverts(20))
    for how, delivery in AGAIN.items():
        with pytest.raises(PublicationHeld):
            ledger.deliver(**delivery)
            pytest.fail(f"Records sent again {how} were published")


def by_column(records):
    return {name: {str(row): record[name] for row, record in enumerate(records)} for name in records[0]}


# What each file holds, and a word that its refusal must have.
SHAPES = {
    "by column": ("claims", by_column(claims(3)), "column"),
    "by column, in lists": ("claims", {name: [value] for name, value in claim(1).items()}, "column"),
    "encoded twice": ("claims", json.dumps(claims(3)), "encoded|string"),
    "each record encoded twice": ("claims", list(map(json.dumps, claims(3))), "encoded|string"),
    "keyed by ID": ("claims", {uuid(number): claim(number) for number in (1, 2)}, ""),
    "rows without names": ("claims", [list(record.values()) for record in claims(3)], ""),
    "each record in an envelope": ("claims", [{"id": uuid(1), "payload": claim(1)}], ""),
    "a saved error": ("claims", {"error": {"code": 403, "message": SECRET}, SECRET: 1}, ""),
    "a saved error with an ID": ("claims", {"id": uuid(1), "timestamp": "2024-03-01", "status": 500}, ""),
    "null": ("claims", None, ""),
    "reverts by column": ("reverts", by_column(reverts(3)), "column"),
    "a saved error among reverts": ("reverts", {"message": SECRET, "timestamp": "2024-03-01"}, ""),
}


def test_a_file_in_another_shape_is_refused_by_name(ledger):
    ledger.deliver(PHARMACIES)
    for shape, (kind, content, word) in SHAPES.items():
        with pytest.raises(SourceError) as refusal:
            ledger.deliver(**{"claims": {"good.json": claims(5)}} | {kind: {"odd.json": json.dumps(content)}})
            pytest.fail(f"{shape} was published")
        message = str(refusal.value)
        assert "odd.json" in message and re.search(word, message), shape
        assert SECRET not in message and uuid(1) not in message, shape
    assert len(audit.revisions(ledger.settings)["revisions"]) == 1


def test_one_record_with_half_of_its_fields_valid_makes_a_file_readable(ledger):
    half = claim(1, price="10", quantity=0, ndc="1")
    with pytest.raises(SourceError):
        ledger.deliver(PHARMACIES, [None, half | {"npi": "1"}])
    assert ledger.deliver(PHARMACIES, {"a.json": [None, half], "empty.json": []})["invalid_records"] == 2


def test_a_summary_counts_the_records_that_its_own_run_rejected(ledger):
    first = ledger.deliver(PHARMACIES, [*claims(5), claim(6, price="10"), None], [revert(9, 1, timestamp="soon")])
    assert first["changes"]["rejected_records"] == 3
    for _ in range(2):
        assert ledger.deliver(claims=claims(2, first=10))["changes"]["rejected_records"] == 0
    assert ledger.deliver(claims=[claim(20), claim(21, ndc="1")])["changes"]["rejected_records"] == 1


def test_the_command_shows_rejected_records_even_when_there_are_none(ledger, hippo):
    for records, rejected in ((claims(2), 0), ([claim(3), *claims(7, first=4, price="10")], 7)):
        request = ledger.request(PHARMACIES, records)
        folders = ["--pharmacy-dir", *request.pharmacy_dirs, "--claim-dir", *request.claim_dirs]
        assert re.search(rf"(?im)rejected.*\b{rejected}\b", hippo("run", "--direct", "--no-export", *folders).stdout)
