import hashlib
import json
import re

import pytest

from hippo import audit
from hippo.errors import IntegrityError
from tests.support.ledger import PHARMACIES, Ledger, claim, revert, uuid


@pytest.fixture
def history(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2), claim(3, price="x")], [revert(100, 1)], export=True)
    ledger.deliver(claims={"late.json": [claim(2, price=5), claim(4)]}, export=True)
    audit.resolve(settings, uuid(2), 2, "corrected")
    return ledger


def problems(settings, revision=None):
    return "\n".join(audit.verify(settings, revision)["problems"])


def journal(settings):
    return sorted((settings.home / "retained/journal").glob("0*.json"))


@pytest.mark.slow
def test_an_untouched_ledger_verifies_at_every_revision(history, settings):
    assert [audit.verify(settings, revision)["ok"] for revision in (1, 2, 3, None)] == [True] * 4


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        (
            f"UPDATE records SET price = 11 WHERE id = '{uuid(2)}' AND to_revision = 2",
            f"ledger.records: .*{uuid(2)} differs",
        ),
        (f"DELETE FROM records WHERE id = '{uuid(4)}'", f"ledger.records: .*{uuid(4)} is missing"),
        (
            "INSERT INTO pharmacies SELECT '5555555555', 'x', day, day, day, day, 1 FROM current_date AS day",
            "npi 5555555555 should not be there",
        ),
        ("UPDATE records SET quantity = 3 WHERE outcome = 'conflicted'", f"ledger.records: .*{uuid(2)}"),
        ("UPDATE balances SET term = 'net'", "ledger.balances: "),
        ("UPDATE records SET line = 7 WHERE position = 1", f"ledger.records: .*{uuid(1)}"),
        ("UPDATE movements SET gross_value = 1", "ledger.movements: "),
        ("DELETE FROM restatements", "ledger.restatements: .* is missing"),
        ("UPDATE revert_movements SET repeats = 1", "ledger.revert_movements: "),
        ("UPDATE revisions SET actor = 'someone else' WHERE revision = 3", "ledger.revisions: .*revision 3"),
        ("UPDATE revisions SET entry = entry || ' ' WHERE revision = 2", "entry of revision 2"),
    ],
)
def test_verify_names_a_changed_row(history, settings, tampering, named):
    history.rows(tampering, role="owner")

    assert re.search(named, problems(settings))


def test_verify_names_a_file_a_row_and_an_export_together_and_exits_3(history, settings, hippo):
    retained = settings.home / "retained/files" / hashlib.sha256(PHARMACIES.encode()).hexdigest()
    retained.write_text(PHARMACIES.replace("saint", "sinner"))
    history.rows("UPDATE records SET timestamp = now() WHERE kind = 'reverts'", role="owner")
    (settings.home / "output/1/pharmacy_daily.csv").write_text("changed")
    result = hippo("verify", "--json", expect=3).json

    assert result["ok"] is False
    names = (str(retained), uuid(100), "The lake's transactions", "1/pharmacy_daily.csv")
    named = [next(name for name in names if name in problem) for problem in result["problems"]]
    assert tuple(dict.fromkeys(named)) == names


def test_verify_sees_through_an_export_changed_with_its_checksum(history, settings):
    folder = settings.home / "output/2"
    forged = (folder / "pharmacy_daily.csv").read_bytes().replace(b"20.000000", b"21.000000")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"]["pharmacy_daily.csv"]["sha256"] = hashlib.sha256(forged).hexdigest()
    (folder / "pharmacy_daily.csv").write_bytes(forged)
    (folder / "manifest.json").write_text(json.dumps(manifest))

    assert "2/pharmacy_daily.csv" in problems(settings)


def test_fingerprints_chain_the_journal(history, settings):
    entries = [path.read_bytes() for path in journal(settings)]
    fingerprints = [hashlib.sha256(entry).hexdigest() for entry in entries]

    assert fingerprints == [row["fingerprint"] for row in audit.revisions(settings)["revisions"]]
    assert [json.loads(entry)["previous_fingerprint"] for entry in entries] == [None, *fingerprints[:-1]]


@pytest.mark.empty_database
def test_rebuild_restores_every_revision_from_the_retained_store(history, settings, new_settings, tmp_path):
    audit.withdraw(settings, "late.json", "wrong")
    restored = Ledger(new_settings(retained_url=str(settings.home / "retained")), tmp_path / "more")
    with pytest.raises(IntegrityError, match="hippo rebuild"):
        restored.deliver(PHARMACIES)

    assert audit.rebuild(restored.settings)["restored_revisions"] == 4
    assert audit.rebuild(restored.settings)["restored_revisions"] == 0
    assert audit.revisions(restored.settings) == audit.revisions(settings)
    for revision in range(1, 5):
        for each in (settings, restored.settings):
            audit.metrics(each, revision)
        assert restored.exported(revision) == history.exported(revision)
    assert restored.deliver(claims=[claim(9)])["revision"] == 5
    assert audit.rebuild(settings)["restored_revisions"] == 1


@pytest.mark.parametrize("damage", ["edit", "delete"])
def test_rebuild_refuses_a_damaged_journal(history, settings, new_settings, damage):
    entry = journal(settings)[1]
    entry.unlink() if damage == "delete" else entry.write_text(entry.read_text().replace("late", "soon"))

    with pytest.raises(IntegrityError, match="backup"):
        audit.rebuild(new_settings(retained_url=str(settings.home / "retained")))


def test_two_ledgers_cannot_share_a_journal(history, settings, new_settings, tmp_path):
    other = Ledger(new_settings(), tmp_path / "other")
    other.deliver(PHARMACIES)
    other.settings = other.settings.model_copy(update={"retained_url": str(settings.home / "retained")})

    for attempt in (lambda: other.deliver(claims=[claim(1)]), lambda: audit.rebuild(other.settings)):
        with pytest.raises(IntegrityError, match="another ledger"):
            attempt()
