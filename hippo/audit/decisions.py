"""An operator's corrections. Each is a revision of its own, and so is undoing it.

Repeating a decision changes nothing, so it is safe to retry after a lost connection.
"""

from collections.abc import Callable

from hippo.audit.conflicts import open_conflicts
from hippo.audit.history import parse_id
from hippo.audit.results import Conflict, Decision, NamedFile
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError, file_errors
from hippo.ledger import closes, feeds, revise, summary
from hippo.ledger.entry import AdmittedFile, Cause, Change, EventKind, Resolution, WithdrawnFile
from hippo.ledger.paths import HASH_PREFIX, hash_of, matching_paths
from hippo.notify import CLAIMS_RUN, Notifier
from hippo.settings import Settings
from hippo.sources.discover import locate, printable

SQL = Statements(__file__)
_CHOICES_NAMED = 10


def resolve(
    settings: Settings,
    event_id: str,
    keep: int | None,
    reason: str,
    undo: bool = False,
    kind: EventKind | None = None,
) -> Decision:
    """Trust variant number `keep` of a conflict. `kind` is needed only where a claim and a reversal share the ID."""
    wanted = parse_id(event_id)
    if undo == (keep is not None):
        raise ConfigError("Pass either --keep N, with a variant's number from `hippo conflicts`, or --undo.")

    def decide(db: Connection) -> Change | None:
        resolved = [row for row in SQL.all(db, "resolutions", id=wanted) if kind in (None, row["kind"])]
        candidates = [found for found in open_conflicts(db, wanted) if kind in (None, found["kind"])]
        if len(resolved if undo else candidates) > 1:
            raise ConfigError(f"Both a claim and a reversal have the ID {wanted}. Add --kind claims or --kind reverts.")
        if undo:
            if not resolved:
                raise ConfigError(f"{wanted} has no resolution to undo. `hippo explain {wanted}` shows its history.")
            return Change(
                cause="undo_resolve", resolutions=[Resolution(kind=resolved[0]["kind"], id=wanted, kept=None)]
            )
        if candidates:
            return Change(cause="resolve", resolutions=[_resolution(candidates[0], keep)])
        if any(row["kept_variant"] == keep for row in resolved):
            return None
        remedy = "To choose another variant, --undo its resolution first." if resolved else "See `hippo conflicts`."
        raise ConfigError(f"{wanted} is not in an open conflict. {remedy}")

    return decide_and_publish(settings, reason, decide)


def prefer(settings: Settings, path_or_hash: str, reason: str, undo: bool = False) -> Decision:
    """Resolve each open conflict in which the file has one valid variant. A path means its latest version."""
    named = NamedFile(path="", sha256="")
    made: list[Resolution] = []

    def decide(db: Connection) -> Change | None:
        file = _find_published(db, settings, path_or_hash, undo)
        named.update({"path": file["path"], "sha256": file["sha256"]})
        made.extend(Resolution(**row) for row in SQL.all(db, "preferred" if undo else "prefer", sha256=file["sha256"]))
        if undo and not made:
            raise ConfigError(f"No current resolution came from --prefer {file['path']}, so there is nothing to undo.")
        cause: Cause = "undo_resolve" if undo else "resolve"
        return Change(cause=cause, resolutions=made, preferred=file["sha256"]) if made else None

    return {**decide_and_publish(settings, reason, decide), "file": named, "resolutions": len(made)}


def withdraw(settings: Settings, path_or_hash: str, reason: str, undo: bool = False) -> Decision:
    """Take a file's records out of the ledger. Later runs skip the same content under any name."""
    named = NamedFile(path="", sha256="")

    def decide(db: Connection) -> Change | None:
        file = _find_file(db, settings, path_or_hash, undo)
        named.update({"path": file.path, "sha256": file.sha256})
        is_withdrawn = SQL.first(db, "withdrawal", sha256=file.sha256) is not None
        if not undo:
            return None if is_withdrawn else Change(cause="withdraw", withdrawn=[file])
        if not is_withdrawn:
            raise ConfigError(f"{file.path} is not withdrawn, so there is nothing to undo.")
        once_admitted = [AdmittedFile(**row) for row in SQL.all(db, "once_admitted", sha256=file.sha256)]
        admitted = [feeds.under_current_identity(db, settings.retained_store(), it) for it in once_admitted]
        return Change(cause="undo_withdraw", reinstated=[file.sha256], admitted=admitted)

    return {**decide_and_publish(settings, reason, decide), "file": named}


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise ConfigError("Say why, with --reason TEXT. The reason is kept with the revision.")


def decide_and_publish(settings: Settings, reason: str, decide: Callable[[Connection], Change | None]) -> Decision:
    require_reason(reason)
    summary.existing_revision(settings, None)
    with file_errors(), revise.publishing(settings) as db:
        if change := decide(db):
            revise.add_revision(db, settings, change.model_copy(update={"reason": printable(reason.strip())}))
        revision = revise.latest_revision(db)
    with transaction(settings) as db:
        changes = summary.changes(db, revision, bool(change))
        figures, moved = summary.figures(db, revision), closes.moved_months(db, revision)
        alerts = closes.alerts(db, revision, moved)
    Notifier(settings, CLAIMS_RUN).send(alerts)
    moved = moved if change else []
    notes = list(map(closes.note, moved))
    return {**figures, "new_revision": bool(change), "changes": changes, "moved_months": moved, "notes": notes}


def _resolution(conflict: Conflict, keep: int | None) -> Resolution:
    variants = conflict["variants"]
    valid = {variant["variant"]: variant["digest"] for variant in variants if variant["valid"]}
    if keep not in valid:
        choices = ", ".join(map(str, list(valid)[:_CHOICES_NAMED])) + (", ..." if len(valid) > _CHOICES_NAMED else "")
        raise ConfigError(f"{conflict['id']} has no valid variant {keep}. Keep one of: {choices}.")
    considered = [variant["digest"] for variant in variants]
    return Resolution(kind=conflict["kind"], id=conflict["id"], kept=valid[keep], considered=considered)


def _find_published(db: Connection, settings: Settings, given: str, undo: bool) -> Row:
    known = SQL.all(db, "published_files", undo=undo)
    paths = matching_paths(settings, given, {row["path"] for row in known})
    rows = [next(row for row in known if row["path"] == path) for path in paths]
    if not rows and HASH_PREFIX.fullmatch(given.lower()):
        rows = [row for row in known if row["sha256"].startswith(given.lower())]
    if not rows:
        raise ConfigError(
            f"No published file has the path or hash {given}. `hippo conflicts` shows each variant's files. "
            "A held file first needs a run with --accept-anomalies."
        )
    if len({row["sha256"] for row in rows}) > 1:
        choices = ", ".join(row["path"] for row in rows[:_CHOICES_NAMED])
        raise ConfigError(f"{given} matches {len(rows)} files: {choices}. Give one file's full path.")
    return rows[0]


def _find_file(db: Connection, settings: Settings, given: str, undo: bool) -> WithdrawnFile:
    known = SQL.all(db, "known_files")
    paths = set(matching_paths(settings, given, {row["path"] for row in known}))
    rows = [row for row in known if row["path"] in paths]
    if not rows and (sha256 := hash_of(settings, location := locate(settings, given))):
        rows = [row for row in known if row["sha256"] == sha256]
        if not rows:
            return WithdrawnFile(sha256=sha256, path=printable(location))
    if not rows and HASH_PREFIX.fullmatch(given.lower()):
        rows = [row for row in known if row["sha256"].startswith(given.lower())]
        if not rows and len(given) == 64:
            return WithdrawnFile(sha256=given.lower(), path=given.lower())
    if not rows:
        raise ConfigError(f"No known file has the path or hash {given}. `hippo explain ID` shows a record's files.")
    # Of a path's versions, those that the decision would change.
    rows = [row for row in rows if row["withdrawn"] == undo] or rows
    matches = {row["sha256"]: WithdrawnFile(**row) for row in rows}
    if len(matches) > 1:
        choices = ", ".join(f"{file.sha256[:12]} ({file.path})" for file in list(matches.values())[:_CHOICES_NAMED])
        raise ConfigError(f"{given} matches {len(matches)} files: {choices}. Name one by its hash.")
    return matches.popitem()[1]
