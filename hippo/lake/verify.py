"""Compute the lake's files again in a scratch folder, and compare."""

from datetime import date
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from psycopg import sql

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.lake.files import Lake, MonthFile, local_path
from hippo.storage import FolderStore

if TYPE_CHECKING:
    from hippo.lake.months import Month

SQL = Statements(__file__)


class Recomputed:
    """A second lake, which trusts nothing in the first."""

    def __init__(self, lake: Lake, folder: Path) -> None:
        self._lake, self._folder, self.store = lake, folder, FolderStore(folder / "lake")
        self._fresh: dict[tuple[str, date, int], MonthFile] = {}
        self._wrong: list[MonthFile] = []

    def wrong_files(self, only_revision: int | None, latest: int) -> list[MonthFile]:
        """Of the files that were written for one revision, or by default for any."""
        recorded = [MonthFile(**row) for row in SQL.all(self._lake.db, "recorded", revision=latest)]
        if only_revision:
            needed = set(self._lake.needed(only_revision))
            recorded = [file for file in recorded if file in needed]
        for revision, files in groupby(recorded, attrgetter("revision")):
            self._compute(revision, list(files))
        return sorted(self._wrong)

    def files(self, revision: int) -> list[MonthFile]:
        needed = [MonthFile(*file[:3]) for file in self._lake.needed(revision)]
        self._compute(revision, [file for file in needed if file[:3] not in self._fresh])
        return [fresh for file in needed if (fresh := self._fresh[file[:3]]).rows]

    def _compute(self, revision: int, files: list[MonthFile]) -> None:
        from hippo.lake import months  # DuckDB and Arrow are slow to import

        with TemporaryDirectory(dir=self._folder) as scratch:
            months.compute(self._lake.settings, revision, files, Path(scratch), self._compare)

    def _compare(self, month: "Month") -> None:
        for recorded, fresh in zip(month.files, month.write_files(), strict=True):
            if recorded.rows is not None and not self._agrees(month, recorded, fresh):
                self._wrong.append(recorded)
            if fresh.rows:
                (target := Path(self.store.url(fresh.key))).parent.mkdir(parents=True, exist_ok=True)
                month.path(fresh).rename(target)
            self._fresh[fresh[:3]] = fresh

    def _agrees(self, month: "Month", recorded: MonthFile, fresh: MonthFile) -> bool:
        """Another version of DuckDB may write the same rows as other bytes."""
        if recorded.rows != fresh.rows or (
            recorded.rows and not self._lake.store.has_hash(recorded.key, recorded.sha256)
        ):
            return False
        if recorded.sha256 != fresh.sha256:
            paths = (local_path(self._lake.store, recorded, month.folder), month.path(fresh))
            if not _same_rows(month, *(SQL.compose("of_file", path=str(path)) for path in paths)):
                return False
        return recorded.name != "ndc_pricing" or self._middles_agree(month, recorded)

    def _middles_agree(self, month: "Month", file: MonthFile) -> bool:
        """PostgreSQL keeps only a month's latest, and computes those that it lacks."""
        from hippo.db.columns import copy_to_engine

        computed = sql.SQL(month.middles())
        month.engine.execute(SQL.compose("declare_middles", computed=computed).as_string())
        with transaction(self._lake.settings) as db:
            query = SQL.compose("stored_middles", month=file.month, revision=file.revision)
            stored = copy_to_engine(db, query, month.engine, "stored_middles")
        return not stored or _same_rows(month, computed, sql.SQL("FROM stored_middles"))


def _same_rows(month: "Month", *queries: sql.Composable) -> bool:
    return (
        len({month.engine.execute(SQL.compose("checksum", rows=rows).as_string()).fetchone() for rows in queries}) == 1
    )
