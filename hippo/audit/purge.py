"""Destroy the retained copies of partners' files. The figures stay as they are."""

from collections.abc import Callable
from typing import cast

from hippo.audit.decisions import decide_and_publish, require_reason
from hippo.audit.results import Purge, PurgedFile
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError, SourceError, file_errors
from hippo.ledger import feeds, orphans, purging, retention, revise
from hippo.ledger.entry import Change
from hippo.ledger.paths import HASH_PREFIX, hash_of, matching_paths
from hippo.periods import retention_period
from hippo.settings import Settings
from hippo.sources import retained
from hippo.sources.discover import locate
from hippo.storage import Store

SQL = Statements(__file__)
_SHORTEST_VALUE = 4  # a shorter one is in nearly every file


def purge(
    settings: Settings,
    reason: str,
    file: str | None = None,
    feed: str | None = None,
    older_than: str | None = None,
    containing: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[Purge], object] | None = None,
) -> Purge:
    """Purge the files that meet all the conditions given. `confirm` sees them first, and raises to stop."""
    require_reason(reason)
    if file is feed is older_than is containing is None:
        raise ConfigError("Say which files, with --file, --feed, --older-than or --containing.")
    ensure_schema(settings)
    with file_errors():
        files, notes = _choose(settings, file, feed, older_than, containing)
    listed = [cast(PurgedFile, {name: row[name] for name in PurgedFile.__annotations__}) for row in files]
    result = Purge(dry_run=dry_run, revision=None, new_revision=False, files=listed, notes=notes)
    if dry_run:
        return result
    if files and confirm:
        confirm(result)
    chosen = {row["sha256"]: row for row in files}

    def decide(db: Connection) -> Change | None:
        # Read again under the lock: a run may have published one of them, or another purge taken it.
        current = {row["sha256"]: row for row in purging.unpurged(db)}
        purged = purging.purged_hashes(db)
        left = [current.get(sha256, row) for sha256, row in chosen.items() if sha256 not in purged]
        new = [row for row in left if row["published"] or not row["withdrawn"]]
        return purging.prepare(db, settings.retained_store(), new) if new else None

    with transaction(settings) as db:
        has_revisions = revise.latest_revision(db) > 0
    if has_revisions:
        decision = decide_and_publish(settings, reason, decide)
        result.update({"revision": decision["revision"], "new_revision": decision["new_revision"]})
    # An earlier purge may have been interrupted at its last step, or held back by an open transaction.
    notes += retention.destroy_due(settings, chosen, always_scrub=True)
    return result


def _choose(
    settings: Settings, file: str | None, feed: str | None, older_than: str | None, containing: str | None
) -> tuple[list[Row], list[str]]:
    try:
        age = None if older_than is None else retention_period(older_than)
    except ValueError as error:
        raise ConfigError(f"For --older-than, {error}.") from None
    store = settings.retained_store()
    stored = retained.hashes(store)
    with transaction(settings) as db:
        if feed is not None:
            feeds.require_known(db, feed)
        files, known = purging.unpurged(db, feed, age), SQL.all(db, "known_paths")
        unknown = orphans.find(db, store) if feed is age is None else []
    files += [_orphan(store, sha256) for sha256 in unknown]
    if file is not None:
        named = _named(settings, file, known, set(unknown))
        files = [row for row in files if row["sha256"] in named]
    # A refused file's copy is deleted already. If --file names it, it is still withdrawn, so that later runs skip it.
    files = [row for row in files if row["published"] or row["sha256"] in stored or (file and not row["withdrawn"])]
    return (files, []) if containing is None else _search(store, files, containing.strip())


def _named(settings: Settings, given: str, known: list[Row], unknown: set[str]) -> set[str]:
    """Every version that the path has had."""
    paths = matching_paths(settings, given, {row["path"] for row in known})
    if paths[1:]:
        raise ConfigError(f"{given} matches {len(paths)} files, such as {paths[0]} and {paths[1]}. Give a full path.")
    hashes = {row["sha256"] for row in known} | unknown
    found = {row["sha256"] for row in known if row["path"] in paths}
    if not found and HASH_PREFIX.fullmatch(given.lower()):
        found = {sha256 for sha256 in hashes if sha256.startswith(given.lower())}
    if not (found := found or hashes & {hash_of(settings, locate(settings, given))}):
        raise ConfigError(f"No retained file has the path or hash {given}. `hippo explain ID` shows a record's files.")
    return found


def _search(store: Store, files: list[Row], value: str) -> tuple[list[Row], list[str]]:
    from hippo.sources.search import holds  # Arrow is slow to import

    if len(value) < _SHORTEST_VALUE or "\n" in value:
        raise ConfigError(f"--containing reads one line of at least {_SHORTEST_VALUE} characters from standard input.")
    found, notes = [], []
    for row in files:
        try:
            with retained.open_content(store, row["sha256"], row["path"]) as stream:
                if holds(stream, row["path"], value):
                    found.append(row)
        except SourceError:
            notes.append(f"{row['path']} can't be unpacked, so it was not searched. Purge it with --file if in doubt.")
    return found, notes


def _orphan(store: Store, sha256: str) -> Row:
    path = store.url(retained.key(sha256))
    return {"sha256": sha256, "path": path, "published": False, "withdrawn": False, "retained_at": None}
