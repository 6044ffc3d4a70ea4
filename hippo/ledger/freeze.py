"""A run's first step: find its files, copy them into the retained store, and record their list, the manifest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.db.connection import transaction
from hippo.db.statements import Row, Statements
from hippo.errors import ConfigError
from hippo.ledger import feeds, journal, orphans, readings, retention, revise, runs
from hippo.request import RunRequest
from hippo.settings import Settings
from hippo.sources.discover import Discovery, locate, symlink_error
from hippo.sources.retain import retain
from hippo.sources.rules import DEFAULT_FEED, Rules, current_rules
from hippo.storage import Store

if TYPE_CHECKING:
    from hippo.feeds.locate import LocatedFeed

SQL = Statements(__file__)


def freeze(settings: Settings, run: runs.Run) -> None:
    store = settings.retained_store()
    with transaction(settings) as db:
        journal.catch_up(db, store)
        revise.require_id_key(db, store)
        # Take the number before listing the folders, so that a higher number never belongs to an older listing.
        order = SQL.one(db, "next_order")["freeze_order"]
    run.request.check_source()
    reread = run.request.reread
    partners = _load_feeds(settings, run.request)
    if not run.request.dry_run:
        definitions = (partner.definition for partner in partners)
        retention.purge_expired(settings, {it.name: it.keep_files_for for it in definitions if it.keep_files_for})
    with _discover(settings, run.request, partners, store) as found:
        files = sorted(found.files.values(), key=lambda file: (file.kind, file.path, file.feed))
        with transaction(settings) as db:
            seen = SQL.all(db, "seen", paths=[file.path for file in files])
            unwanted = retention.unwanted(db)
        known = {(row["path"], row["version"]): row["sha256"] for row in seen}
        hashes = retain(store, files, known, unwanted)
    rules = {DEFAULT_FEED: current_rules()} | {it.definition.name: current_rules(it.definition) for it in partners}
    own_rules = [rules[file.feed].with_control(file.control) for file in files]
    rows = [
        {"kind": file.kind, "path": file.path, "size": file.size, "version": file.version, "sha256": sha256}
        | {"rules": own.sha256, "feed": file.feed}
        for file, sha256, own in zip(files, hashes, own_rules, strict=True)
    ]
    unlisted = list(_no_longer_listed(settings, partners, rows)) if reread else []
    readings.retain_rules(store, [*rules.values(), *own_rules, *(own for _, own in unlisted)])
    gone = [row for row, _ in unlisted]
    with transaction(settings) as db:
        notes = found.notes + list(
            feeds.note_purged(db, partners) if reread else feeds.note_changes(db, store, partners)
        )
        # Of two attempts at the same run, the first to get here records the manifest.
        if SQL.first(db, "claim_run", run=run.id, order=order, files=len(files), skipped=found.skipped, notes=notes):
            feeds.remember(db, store, [] if run.request.dry_run else partners)
            listing = {"ids": readings.register(db, rows + gone), "paths": [row["path"] for row in rows + gone]}
            SQL.run(db, "add_files", run=run.id, whole=bool(run.request.replace or reread), **listing)
            fresh = [row for row, file in zip(rows, files, strict=True) if (file.path, file.version) not in known]
            SQL.run(db, "remember", files=json.dumps(fresh))
            if SQL.first(db, "previous_run_unrecorded", run=run.id):
                orphans.start_expiry(db, store)


def _load_feeds(settings: Settings, request: RunRequest) -> list["LocatedFeed"]:
    if not request.feeds:
        return []
    from hippo.feeds.locate import load_feeds

    return load_feeds(settings, request.feeds)


def _no_longer_listed(
    settings: Settings, partners: list["LocatedFeed"], listed: list[Row]
) -> Iterator[tuple[Row, Rules]]:
    """Published files that have left their feed's folder, with the rules to reread them by from the retained store."""
    store = settings.retained_store()
    present = {(row["feed"], row["sha256"]) for row in listed}
    for partner in partners:
        name, rules = partner.definition.name, current_rules(partner.definition)
        with transaction(settings) as db:
            gone = [row for row in feeds.published_files(db, name) if (name, row["sha256"]) not in present]
        controls = {old: readings.load_rules(store, old).control for old in {row["rules"] for row in gone}}
        for row in gone:
            own = rules.with_control(controls[row["rules"]])
            yield row | {"feed": name, "rules": own.sha256}, own


@contextmanager
def _discover(
    settings: Settings, request: RunRequest, partners: list["LocatedFeed"], store: Store
) -> Iterator[Discovery]:
    found = Discovery()
    for partner in partners:
        found.add_directory(settings, "claims", partner.files, partner.definition.name, partner.selection)
    for kind, directories in request.directories.items():
        for directory in directories:
            found.add_directory(settings, kind, directory)
    with store.scratch() as scratch:
        if request.sample:
            from hippo.sample import write_sample

            write_sample(scratch)
            for kind in request.directories:
                found.add_folder(kind, scratch / kind, f"sample/{kind}")
        if request.archive:
            from hippo.sources.archive import extract_archive

            archive = locate(settings, request.archive)
            unpacked = scratch / "unpacked"
            for kind, folders in extract_archive(_local_archive(archive), unpacked).items():
                for folder in folders:
                    found.add_folder(kind, folder, f"{archive}/{folder.relative_to(unpacked)}")
        yield found


def _local_archive(location: str) -> Path:
    path = Path(location)
    if path.is_symlink():
        raise symlink_error(location)
    if not path.is_file():
        raise ConfigError(f"The archive {location} is not a file on this machine. Check the path.")
    return path
