"""What a claims run did, in a few words for a list of runs. Imports without Prefect."""

from typing import Literal, NamedTuple

from hippo import pipeline
from hippo.errors import HippoError, PublicationHeld
from hippo.ledger.summary import RunSummary
from hippo.settings import Settings

Status = Literal["published", "nothing new", "dry run", "quarantine", "held", "failed"]


class Outcome(NamedTuple):
    status: Status
    text: str


def published(revision: int) -> Outcome:
    return Outcome("published", f"Published revision {revision}")


def outcome_of(settings: Settings, run_key: str, end: RunSummary | HippoError) -> Outcome:
    error, summary = (end, end.summary) if isinstance(end, HippoError) else (None, end)
    if summary and summary.dry_run:
        return Outcome("dry run", "Dry run: the run would fail" if error else "Dry run: nothing was published")
    try:
        revision = pipeline.new_revision(settings, run_key)
    except HippoError:
        if not summary:
            return Outcome("failed", "Failed")
        revision = summary.revision if summary.new_revision else None
    if not summary:
        if revision:
            return Outcome("failed", f"Published revision {revision}, then failed")
        status: Status = "held" if isinstance(error, PublicationHeld) else "failed"
        return Outcome(status, f"{status.capitalize()}: nothing was published")
    done = published(revision) if revision else Outcome("nothing new", "Nothing new to publish")
    if summary.quarantined:
        return Outcome("quarantine", f"{done.text}. Files quarantined: {len(summary.quarantined):,}")
    return done
