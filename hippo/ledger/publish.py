"""Work out what a run changes, and publish it."""

from collections.abc import Iterator

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, DataError, PublicationHeld, SourceError
from hippo.ledger import readings, revise, runs, waiting
from hippo.ledger.entry import Change, WithdrawnFile
from hippo.ledger.paths import matching_paths
from hippo.ledger.readings import Reading
from hippo.ledger.runs import ManifestFile, Run
from hippo.settings import Settings

SQL = Statements(__file__)
_PATHS_NAMED = 5


def publish(settings: Settings, run_key: str) -> int:
    """Returns the revision that the ledger is at afterwards, new or not."""
    with revise.publishing(settings) as db:
        run = runs.get(db, run_key)
        if earlier := runs.published_revision(db, run):
            return earlier
        manifest = runs.manifest(db, run)
        wanted = [item for item in manifest if not item.withdrawn]
        if unstaged := [item.file.path for item in wanted if not item.staged]:
            raise DataError(f"{len(unstaged):,} files are not staged, {unstaged[0]} among them. Start a new run.")

        notes = list(_notes_on_skipped(run, len(manifest) - len(wanted)))
        events = [item for item in wanted if item.file.kind != "pharmacies"]
        if events != wanted and SQL.first(db, "later_snapshot", order=run.freeze_order):
            notes.append("A run frozen later has already set the pharmacy snapshot, so this run's was not applied.")
            wanted = events
        replaced = _replaced(db, settings, run, manifest)
        wanted = [item for item in wanted if item.file.sha256 not in replaced]
        snapshot = runs.distinct([item for item in wanted if item.file.kind == "pharmacies"])
        _check_snapshot(db, run, snapshot)

        new_files = runs.distinct([item for item in wanted if not item.admitted])
        rewritten = _rewritten_paths(db, [item for item in wanted if not item.admitted], list(replaced))
        change = Change(
            cause="run",
            run_key=run.key,
            accepted_anomalies=run.request.accept_anomalies,
            admitted=readings.for_journal(db, new_files),
            withdrawn=list(replaced.values()),
            snapshot=[file.sha256 for file in snapshot],
        )
        revision = revise.latest_revision(db)
        is_new = bool(new_files or replaced or not revision or _snapshot_differs(db, snapshot))
        if is_new:
            try:
                revision = revise.add_revision(db, settings, change)
            except PublicationHeld as held:
                raise PublicationHeld(" ".join([str(held), *rewritten]), counts=held.counts) from None
        SQL.run(
            db,
            "record",
            run=run.id,
            revision=revision,
            is_new=is_new,
            carried_snapshot=bool(snapshot),
            notes=notes + rewritten,
            ids=[item.file.id for item in manifest],
            paths=[item.file.path for item in manifest],
        )
    with transaction(settings) as db:
        waiting.discard_admitted(db, settings.retained_store(), [file.id for file in new_files])
    return revision


def _notes_on_skipped(run: Run, withdrawn: int) -> Iterator[str]:
    if run.skipped_files:
        yield f"Skipped as hidden, temporary or marker files: {run.skipped_files:,}."
    if withdrawn:
        yield f"Skipped as withdrawn files: {withdrawn:,}."


def _replaced(db: Connection, settings: Settings, run: Run, manifest: list[ManifestFile]) -> dict[str, WithdrawnFile]:
    """The admitted earlier versions of the paths that --replace names, by hash."""
    replaced: dict[str, WithdrawnFile] = {}
    by_path = {item.file.path: item for item in manifest}
    for given in run.request.replace:
        paths = matching_paths(settings, given, by_path)
        if len(paths) != 1:
            raise ConfigError(f"--replace {given} matches {len(paths)} files of this run. Give one file's full path.")
        item = by_path[paths[0]]
        if item.withdrawn:
            raise DataError(
                f"{item.file.path} holds withdrawn bytes. To go back to them, first run "
                f"`hippo withdraw {item.file.sha256[:12]} --undo --reason TEXT`."
            )
        versions = SQL.all(db, "versions_at", path=item.file.path)
        if not versions and not item.admitted:
            raise ConfigError(
                f"The ledger has no earlier file at {item.file.path}. Leave out --replace, and use `hippo withdraw` "
                "on a version that came under another name."
            )
        replaced |= {row["sha256"]: WithdrawnFile(**row) for row in versions if row["sha256"] != item.file.sha256}
    return replaced


def _rewritten_paths(db: Connection, new: list[ManifestFile], replaced: list[str]) -> list[str]:
    paths = [item.file.path for item in new if item.file.kind != "pharmacies"]
    known = SQL.column(db, "known_paths", paths=paths, accounted_for=replaced + [item.file.sha256 for item in new])
    notes = [
        f"{path} was published before with other bytes. Both versions count, so changed records conflict; "
        f"if this one corrects the other, run with --replace {path}."
        for path in known[:_PATHS_NAMED]
    ]
    return notes + ([f"So were {len(known) - _PATHS_NAMED:,} more paths."] if len(known) > _PATHS_NAMED else [])


def _check_snapshot(db: Connection, run: Run, files: list[Reading]) -> None:
    paths = {file.id: file.path for file in files}
    if not run.request.pharmacy_files and (pair := SQL.first(db, "probable_versions", ids=list(paths))):
        raise SourceError(
            f"{paths[pair['other']]} shares NPIs with the published {paths[pair['published']]}, so one is probably a "
            "newer version of the other, and a union would hide removals. Pass --pharmacy-files latest (the last by "
            "name) or --pharmacy-files union."
        )
    if clash := SQL.first(db, "two_chains", ids=list(paths)):
        raise SourceError(
            f"{paths[clash['file_id']]}, row {clash['position']}: this NPI is under another chain in "
            f"{paths[clash['first_file_id']]}, row {clash['first_position']}. Keep one of the two rows."
        )


def _snapshot_differs(db: Connection, files: list[Reading]) -> bool:
    return bool(files) and SQL.one(db, "snapshot_differs", ids=[file.id for file in files])["differs"]
