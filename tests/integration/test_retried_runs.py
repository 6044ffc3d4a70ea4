"""What Retry or Clear says, on a run that has ended."""

import pytest

from flows.triggered import run_triggered
from hippo.errors import DataError
from hippo.figures import text_lines
from hippo.pipeline import run_direct
from hippo.request import RunRequest
from hippo.steps import STEPS
from tests.support.ledger import PHARMACIES, claim, write


def attempt(settings, folder, **options):
    request = RunRequest(claim_dirs=[str(folder)], **options)
    return [run_triggered(step, settings, "a-run", request) for step in STEPS.values()][-1]


def test_a_run_that_found_nothing_says_that_it_has_not_looked_again(ledger, settings, tmp_path):
    folder = tmp_path / "late"
    write(folder / "old.json", [claim(1)])
    ledger.deliver(PHARMACIES)
    run_direct(settings, RunRequest(claim_dirs=[str(folder)], export=False))
    assert attempt(settings, folder).notes == []
    write(folder / "new.json", [claim(2)])

    (note,) = attempt(settings, folder).notes

    assert note.startswith("This run had already found nothing new, and a retry reads no files.")


def test_a_quarantine_is_not_reported_as_new_and_asks_for_a_new_run(ledger, settings, tmp_path):
    ledger.deliver(PHARMACIES)
    write(tmp_path / "late" / "sound.json", [claim(1)])
    write(tmp_path / "late" / "cut-off.json", "[{")
    summaries = []

    for _ in range(2):
        with pytest.raises(DataError, match="even on a repaired file: start a new run") as raised:
            attempt(settings, tmp_path / "late", quarantine=True)
        summaries.append(raised.value.summary)
        write(tmp_path / "late" / "cut-off.json", [claim(2)])

    assert [(it.new_revision, it.changes["new_claims"]) for it in summaries] == [(True, 1), (False, 0)]


def test_a_dry_run_does_not_show_its_preview_again(ledger, settings, tmp_path):
    ledger.deliver(PHARMACIES)
    write(tmp_path / "late" / "claims.json", [claim(1)])

    first, again = (text_lines(attempt(settings, tmp_path / "late", dry_run=True).flat()) for _ in range(2))

    assert first[0] == "Dry run: the ledger would be at revision 2"
    heading, note = again
    assert heading == "Dry run: no new preview"
    assert "Start a new run to preview" in note


def test_a_cut_off_file_says_that_nothing_was_published_and_offers_quarantine(ledger, settings, tmp_path):
    ledger.deliver(PHARMACIES)
    write(tmp_path / "late" / "cut-off.json", "[{")

    with pytest.raises(DataError) as raised:
        attempt(settings, tmp_path / "late")

    assert str(raised.value).splitlines()[0] == (
        "Nothing was published, because 1 file can't be read. To publish the other files now, pass --quarantine."
    )
