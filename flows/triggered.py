"""A step of a run that a deployment or a DAG started, and that its UI can retry. Imports without Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from flows.forms import in_form_terms
from hippo.errors import HippoError, PublicationHeld, SourceError
from hippo.figures import is_old_preview
from hippo.ledger.summary import RunSummary
from hippo.once import Mark
from hippo.request import RunRequest
from hippo.settings import Settings
from hippo.steps import FIRST, LAST, Step

_FROZEN = (
    "This run keeps the files and options that it started with, so Retry or Clear would fail again, "
    "even on a repaired file: start a new run."
)
_REPEATED = "This run had already {}, and a retry reads no files. Start a new run to {}."


def run_triggered(step: Step, settings: Settings, run_key: str, request: RunRequest | None = None) -> Any:
    try:
        with nullcontext() if step == FIRST else frozen_run_errors():
            result = step.run(settings, run_key, request)
    except HippoError as error:
        if error.summary:  # after a quarantine, or a dry run that would fail
            error.summary = _for_the_ui(settings, error.summary)
            if is_old_preview(error.summary.flat()):
                error.reword(f"{error.summary.notes[0]} That preview showed that the run would fail.")
        raise
    return _for_the_ui(settings, result) if step == LAST else result


@contextmanager
def frozen_run_errors() -> Iterator[None]:
    try:
        yield
    except HippoError as error:
        if isinstance(error, SourceError | PublicationHeld) or (error.summary and error.summary.quarantined):
            error.reword(f"{error}\n{_FROZEN}")
        raise


def _for_the_ui(settings: Settings, summary: RunSummary) -> RunSummary:
    if Mark(settings, "reported", summary.run_key).set():
        return summary.model_copy(update={"notes": [in_form_terms(note) for note in summary.notes]})
    if summary.dry_run:
        note = _REPEATED.format("shown its preview", "preview the files as they are now")
    else:
        done = f"published revision {summary.revision}" if summary.new_revision else "found nothing new"
        note = _REPEATED.format(done, "load new ones")
    no_changes = {name: 0 if isinstance(value, int) else "0" for name, value in summary.changes.items()}
    emptied: dict[str, Any] = {"changes": no_changes, "movements": [], "moved_months": [], "reconciliation": None}
    return summary.model_copy(update={"repeated": True, "new_revision": False, "notes": [note], **emptied})
