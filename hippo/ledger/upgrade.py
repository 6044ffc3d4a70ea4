"""Bring feeds that an earlier release published under today's rules for identity, dates and netting.

Earlier revisions stay as they were. One new revision reads each such file again, under its own definition.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.figures import number
from hippo.ledger import closes, journal, readings, revise
from hippo.ledger.entry import AdmittedFile, Change, Resolution
from hippo.settings import Settings

SQL = Statements(__file__)
_REASON = "The feeds' files were read again under the netting rules of contract 3."


def revise_old_feeds(db: Connection, settings: Settings) -> int | None:
    """Call under the publication lock. Returns the new revision, if one was needed."""
    store = settings.retained_store()
    files = [AdmittedFile(**row) for row in SQL.all(db, "feed_files")]
    old = {
        name: rules
        for name in {it.rules for it in files}
        if not (rules := readings.load_rules(store, name)).identity.by_value
    }
    if not old:
        return None
    new = {name: rules.with_netting() for name, rules in old.items()}
    readings.retain_rules(store, new.values())
    admitted = [file.model_copy(update={"rules": new[file.rules].sha256}) for file in files if file.rules in new]
    change = Change(cause="upgrade", reason=_REASON, admitted=admitted)
    if SQL.first(db, "any_resolution"):
        with db.transaction(force_rollback=True):  # a trial shows which IDs and digests the resolved rows get
            trial = revise.draft(db, settings, change)
            change.resolutions = list(_carried_over(db, trial.revision))
    draft = revise.draft(db, settings, change)
    journal.write_ahead(store, draft.entry_text)
    return draft.revision


def notes(settings: Settings) -> list[str]:
    """Sentences on which months the latest revision changed, and by how much."""
    with transaction(settings) as db:
        revision = revise.latest_revision(db)
        moved, closed = SQL.all(db, "moves", revision=revision), closes.moved_months(db, revision)
    moves = [
        f"{row['month']}, feed {row['feed']}: {number(row['value'], signed=True)} "
        f"(claims: {number(row['claims'], signed=True)})."
        for row in moved
    ]
    opening = f"Revision {revision} applies the new netting rules to the feeds' published files"
    if not moves:
        return [f"{opening}. No month's net value moved."]
    ending = f"`hippo diff {revision - 1} {revision} --csv FILE` lists the claims."
    return [f"{opening}. Net value moved in:", *moves, ending, *map(closes.note, closed)]


def _carried_over(db: Connection, revision: int) -> Iterator[Resolution]:
    rows = SQL.all(db, "resolved_rows", revision=revision)
    carried = set()
    for (kind, new_id), group in groupby(rows, itemgetter("kind", "id")):
        variants = list(group)
        if kept := next((row["digest"] for row in variants if row["kept"]), None):
            carried.add((kind, new_id))
            considered = dict.fromkeys(row["digest"] for row in variants)
            yield Resolution(kind=kind, id=new_id, kept=kept, considered=list(considered))
    for kind, old_id in sorted({(row["kind"], row["old_id"]) for row in rows} - carried):
        yield Resolution(kind=kind, id=old_id, kept=None)
