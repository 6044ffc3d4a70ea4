"""Publish what a run offers. A dry run does the same, and takes it back."""

from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import DataError, NoPharmacies
from hippo.jsonable import json_text
from hippo.ledger import handover, journal, refusal, revise, runs, summary, waiting
from hippo.ledger.entry import fingerprint
from hippo.ledger.offer import Offer
from hippo.ledger.refusal import Hold
from hippo.ledger.revise import Draft
from hippo.settings import Settings

SQL = Statements(__file__)


class Attempt(NamedTuple):
    draft: Draft | None  # None where nothing changes
    holds: list[Hold]  # also those that quarantine got past
    refusal: DataError | None


def publish(settings: Settings, run_key: str) -> int | None:
    """Returns the revision that the ledger is at afterwards, new or not. A dry run returns None."""
    with settings.retained_store().scratch() as scratch:
        return _publish(settings, run_key, scratch)


def _publish(settings: Settings, run_key: str, scratch: Path) -> int | None:
    with revise.publishing(settings) as db:
        run = runs.get(db, run_key)
        if (earlier := runs.published_revision(db, run)) or runs.preview(db, run_key):
            return earlier
        offer = Offer(db, settings, run)
        SQL.run(db, "mark")
        attempt = _attempt(db, settings, offer, scratch)
        if run.request.dry_run:
            _preview(db, offer, attempt)
            return None
        if attempt.refusal:
            raise attempt.refusal
        if attempt.draft:
            journal.write_ahead(settings.retained_store(), attempt.draft.entry_text)
        revision = _record(db, offer, attempt)
    if attempt.draft and attempt.draft.copies:
        handover.offer(settings, attempt.draft.copies, fingerprint(attempt.draft.entry_text))
    with transaction(settings) as db:
        waiting.discard_admitted(db, settings.retained_store(), [file.id for file in offer.new_files])
    return revision


def _attempt(db: Connection, settings: Settings, offer: Offer, scratch: Path) -> Attempt:
    """Applies the good files even where a malformed one fails the run, so that it also names those that are held."""
    request, passed = offer.run.request, []
    while True:
        draft = _draft(db, settings, offer, scratch)
        found = draft.holds if draft else []
        if not (request.quarantine and offer.hold_back(found)):
            break
        passed += found
        SQL.run(db, "take_back")
    if not (found or (offer.set_aside and not request.quarantine)):
        return Attempt(draft, passed, None)
    details = (
        [*SQL.column(db, "invalid_reasons", revision=draft.revision), *offer.rewritten_paths()]
        if draft and found
        else []
    )
    quarantine_helps = not (request.quarantine or request.reread)
    return Attempt(draft, passed + found, refusal.of_run(offer.set_aside, found, details, quarantine_helps))


def _draft(db: Connection, settings: Settings, offer: Offer, scratch: Path) -> Draft | None:
    if revise.latest_revision(db) and not offer.changes_anything():
        return None
    will_export = offer.run.request.export and not offer.run.request.dry_run
    try:
        return revise.draft(db, settings, offer.change(), Path(mkdtemp(dir=scratch)) if will_export else None)
    except NoPharmacies as error:
        if offer.set_aside:
            raise refusal.of_run(offer.set_aside, [], [str(error)], quarantine_helps=False) from None
        raise


def _record(db: Connection, offer: Offer, attempt: Attempt) -> int:
    revision = revise.latest_revision(db)
    SQL.run(
        db,
        "record",
        run=offer.run.id,
        revision=revision,
        is_new=bool(attempt.draft),
        carried_snapshot=bool(offer.snapshot),
        notes=offer.notes + offer.rewritten_paths(),
        quarantined=json_text([] if attempt.refusal else offer.set_aside),
        ids=[item.file.id for item in offer.manifest],
        paths=[item.file.path for item in offer.manifest],
    )
    return revision


def _preview(db: Connection, offer: Offer, attempt: Attempt) -> None:
    """Keep the summary that the run would give, and nothing else."""
    _record(db, offer, attempt)
    foretold = summary.of_run(db, offer.run.key)
    foretold.rejects = summary.rejects(db, runs.distinct([item for item in offer.manifest if item.is_new]))
    SQL.run(db, "take_back")
    foretold.dry_run, foretold.alerts = True, []
    foretold.holds = [hold.described() | {"message": hold.message} for hold in attempt.holds]
    foretold.malformed = [file for file in offer.set_aside if file.cause == "malformed"]
    if attempt.refusal:
        foretold.notes.append("The run would fail. These figures leave out malformed files, and count held ones.")
    runs.record_preview(db, offer.run, foretold.model_dump_json(), attempt.refusal)
