"""The files that a run asks to publish: its manifest, less those that are skipped, replaced, malformed or held."""

from collections.abc import Iterator

from hippo.db.statements import Connection, Statements
from hippo.errors import DataError
from hippo.ledger import file_groups, readings, replacements, runs
from hippo.ledger.entry import Change, Fault, SetAside, WithdrawnFile
from hippo.ledger.readings import Reading
from hippo.ledger.refusal import Hold
from hippo.ledger.runs import ManifestFile, Run
from hippo.settings import Settings
from hippo.sources.feed import DEFAULT_FEED

SQL = Statements(__file__)
_PATHS_NAMED = 5


class Offer:
    """Create it under the publication lock. Malformed files go straight into `set_aside`."""

    def __init__(self, db: Connection, settings: Settings, run: Run) -> None:
        self._db, self.run = db, run
        self.manifest = runs.manifest(db, run)
        self.set_aside: list[SetAside] = []
        self.notes = list(self._notes_on_skipped())
        self._replacements = replacements.find(db, settings, run.request.replace, self.manifest)
        leaving = {old.sha256 for old, _ in self._replacements}
        self._files = [item for item in self.manifest if not item.withdrawn and item.file.sha256 not in leaving]
        self._grouped = self._grouped_feeds(settings)
        returning = self._returning_files()
        self._files = [item._replace(admitted=False) if item in returning else item for item in self._files]
        self._leave_out(self._unreadable(), "malformed")
        if self.snapshot and SQL.first(db, "later_snapshot", order=run.freeze_order):
            self._drop_snapshot(
                "A run that started later has already published a pharmacy list, so this run's list was not applied."
            )
        if problem := self._snapshot_problem():
            self._leave_out(dict.fromkeys(self._pharmacy_files, problem), "malformed")

    @property
    def snapshot(self) -> list[Reading]:
        return runs.distinct(self._pharmacy_files)

    @property
    def new_files(self) -> list[Reading]:
        return runs.distinct([item for item in self._files if not item.admitted])

    def changes_anything(self) -> bool:
        ids = [file.id for file in self.snapshot]
        return bool(
            self.new_files or self._replaced or (ids and SQL.one(self._db, "snapshot_differs", ids=ids)["differs"])
        )

    def change(self) -> Change:
        return Change(
            cause="run",
            run_key=self.run.key,
            accepted_anomalies=self.run.request.accept_anomalies,
            admitted=readings.for_journal(self._db, self.new_files),
            withdrawn=list(self._replaced.values()),
            snapshot=[file.sha256 for file in self.snapshot],
            quarantined=self.set_aside,
        )

    def hold_back(self, holds: list[Hold]) -> bool:
        """Quarantine the files that caused the holds. False if no file of this run caused any."""
        reasons = {item: hold.message for hold in reversed(holds) for item in self._files_behind(hold)}
        self._leave_out(reasons, "held")
        return bool(reasons)

    def rewritten_paths(self) -> list[str]:
        """Notes on the new files that will count beside an earlier version."""
        new = [item.file for item in self._files if not item.admitted]
        paths = [file.path for file in new if file.kind != "pharmacies" and file.feed not in self._grouped]
        accounted_for = [*self._replaced, *(file.sha256 for file in new)]
        known = SQL.column(self._db, "known_paths", paths=paths, accounted_for=accounted_for)
        notes = [
            f"{path} has changed since it was published. Both versions count, so changed records conflict. "
            f"If the new version corrects the old one, run with --replace {path}."
            for path in known[:_PATHS_NAMED]
        ]
        more = f"{len(known) - _PATHS_NAMED:,} more files were also rewritten since they were published."
        return notes + ([more] if known[_PATHS_NAMED:] else [])

    @property
    def _pharmacy_files(self) -> list[ManifestFile]:
        return [item for item in self._files if item.file.kind == "pharmacies"]

    @property
    def _replaced(self) -> dict[str, WithdrawnFile]:
        """A file is not replaced while its replacement is malformed or held."""
        offered = {item.file for item in self._files}
        return {old.sha256: old for old, new in self._replacements if new.file in offered}

    def _grouped_feeds(self, settings: Settings) -> set[str]:
        """The feeds that have `replace_files`, in this run's feed files or else in the published ones."""
        store = settings.retained_store()
        new = {item.file.rules for item in self._files if item.file.feed != DEFAULT_FEED and not item.admitted}
        feeds = filter(None, (readings.load_rules(store, name).feed for name in new))
        rules = file_groups.rules_by_feed(self._db, store) | {feed.name: feed.replace_files for feed in feeds}
        return {feed for feed, rule in rules.items() if rule not in (None, "none")}

    def _returning_files(self) -> set[ManifestFile]:
        """Published files that must be published again to become the last of their `replace_files` group.

        Each has come back under a later name, or under its own after another version had overwritten it.
        """
        published = [item for item in self._files if item.admitted and item.file.feed in self._grouped]
        if self.run.request.reread or not published:
            return set()
        admissions = SQL.all(self._db, "admissions", ids=[item.file.id for item in published])
        earlier = {row["file_id"]: row for row in admissions}

        def returns(file: Reading) -> bool:
            if file.path == (path := earlier[file.id]["path"]):
                return bool(earlier[file.id]["overwritten"])
            return file_groups.name_order(file.path) > file_groups.name_order(path)

        return {item for item in published if returns(item.file)}

    def _leave_out(self, reasons: dict[ManifestFile, str], cause: Fault) -> None:
        self.set_aside += [
            SetAside(path=item.file.path, sha256=item.file.sha256, cause=cause, reason=reason)
            for item, reason in sorted(reasons.items(), key=lambda pair: pair[0].file.path)
        ]
        if any(item.file.kind == "pharmacies" for item in reasons):  # the rest would pass for the whole list
            self._drop_snapshot("A pharmacy file could not be published, so the earlier pharmacy list still applies.")
        self._files = [item for item in self._files if item not in reasons]

    def _drop_snapshot(self, note: str) -> None:
        self._files = [item for item in self._files if item.file.kind != "pharmacies"]
        self.notes.append(note)

    def _files_behind(self, hold: Hold) -> list[ManifestFile]:
        if hold.rule.endswith("_leaving_scope"):
            return self._pharmacy_files
        if hold.replaced and not hold.paths[1:]:
            # With --reread there is no replacement file: the old and the new version have the same hash.
            hashes = {
                hold.replaced,
                *(new.file.sha256 for old, new in self._replacements if old.sha256 == hold.replaced),
            }
            return [item for item in self._files if item.file.sha256 in hashes]
        paths = set(hold.paths)
        ids = {item.file.id for item in self._files if item.file.path in paths and not item.admitted}
        return [item for item in self._files if item.file.id in ids]

    def _unreadable(self) -> dict[ManifestFile, str]:
        unstaged = [item for item in self._files if not item.staged]
        errors = runs.unreadable_files(self._db, self.run) if unstaged else {}
        if untried := [item.file.path for item in unstaged if item.file.id not in errors]:
            raise DataError(f"{len(untried):,} files are not staged, {untried[0]} among them. Start a new run.")
        return {
            item: error
            if item.file.path in (error := errors[item.file.id])
            else f"{item.file.path} is a copy of a file that can't be read: {error}"
            for item in unstaged
        }

    def _snapshot_problem(self) -> str | None:
        paths = {file.id: file.path for file in self.snapshot}
        ids = list(paths)
        if len(ids) < 2 and all(item.admitted for item in self._pharmacy_files):
            return None  # it was checked when it was published
        if not self.run.request.pharmacy_files and (pair := SQL.first(self._db, "probable_versions", ids=ids)):
            return (
                f"{paths[pair['other']]} shares NPIs with the published {paths[pair['published']]}, so one is probably "
                "a newer version of the other, and combining them would keep pharmacies that were removed. Pass "
                "--pharmacy-files latest to use the last by name, or --pharmacy-files union to combine them."
            )
        if row := SQL.first(self._db, "ends_before_it_starts", ids=ids):
            return f"{paths[row['file_id']]}, row {row['position']}: effective_to is before effective_from. Correct it."
        if clash := SQL.first(self._db, "overlapping_rows", ids=ids):
            if clash["dated"]:
                return (
                    f"{paths[clash['file_id']]}, row {clash['position']}: the dates of this NPI overlap those in "
                    f"{paths[clash['first_file_id']]}, row {clash['first_position']}. End the earlier row with an "
                    "effective_to before the later one starts."
                )
            return (
                f"{paths[clash['file_id']]}, row {clash['position']}: this NPI is under another chain in "
                f"{paths[clash['first_file_id']]}, row {clash['first_position']}. Keep one of the two rows."
            )
        return None

    def _notes_on_skipped(self) -> Iterator[str]:
        if self.run.skipped_files:
            yield f"Skipped as hidden, temporary or marker files: {self.run.skipped_files:,}."
        if withdrawn := sum(item.withdrawn for item in self.manifest):
            yield f"Skipped as withdrawn files: {withdrawn:,}."
