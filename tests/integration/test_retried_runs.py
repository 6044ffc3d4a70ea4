"""What Retry or Clear says, on a run that has ended."""

import pytest

from flows.triggered import run_triggered
from hippo.errors import DataError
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
