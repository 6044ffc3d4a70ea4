"""A step of a run that a deployment or a DAG started, and that its UI can retry. Imports without Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from flows.forms import in_form_terms
from hippo.errors import HippoError, PublicationHeld, SourceError
from hippo.ledger.summary import RunSummary
from hippo.once import Mark
from hippo.request import RunRequest
from hippo.settings import Settings
from hippo.steps import FIRST, LAST, Step

_FROZEN = (
    "This run keeps the bytes and options that it started with, so Retry or Clear would fail again, "
    "even on a repaired file: start a new run."
)
_REPEATED = "This run had already {}, and a retry reads no files. Start a new run to load new ones."


def run_triggered(step: Step, settings: Settings, run_key: str, request: RunRequest | None = None) -> Any:
    try:
        with nullcontext() if step == FIRST else frozen_run_errors():
            result = step.run(settings, run_key, request)
    except HippoError as error:
        if error.summary:  # a quarantine has published, too
            error.summary = _for_the_ui(settings, error.summary)
        raise
    return _for_the_ui(settings, result) if step == LAST else result


@contextmanager
def frozen_run_errors() -> Iterator[None]:
    try:
        yield
    except HippoError as error:
        if isinstance(error, SourceError | PublicationHeld) or (error.summary and error.summary.quarantined):
            error.reword(f"{error} {_FROZEN}")
        raise


def _for_the_ui(settings: Settings, summary: RunSummary) -> RunSummary:
    if not summary.dry_run and not Mark(settings, "reported", summary.run_key).set():
        nothing = {name: 0 if isinstance(value, int) else "0" for name, value in summary.changes.items()}
        notes = [
            _REPEATED.format(f"published revision {summary.revision}" if summary.new_revision else "found nothing new")
        ]
        return summary.model_copy(update={"new_revision": False, "changes": nothing, "notes": notes})
    return summary.model_copy(update={"notes": [in_form_terms(note) for note in summary.notes]})
