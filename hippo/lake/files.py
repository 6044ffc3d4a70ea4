"""The month files of a revision. They are derived from the ledger, so one that is lost or edited is written again."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import TransientError, file_errors
from hippo.jsonable import json_text
from hippo.ledger import handover
from hippo.settings import Settings
from hippo.storage import FolderStore, Store

if TYPE_CHECKING:
    from hippo.lake.months import Month

SQL = Statements(__file__)
TABLES = ("claims", "transactions", "pharmacy_daily", "ndc_pricing", "nadac_margins")


class Days(NamedTuple):
    first: date
    last: date


ALL_DAYS = Days(date.min, date.max)


class MonthFile(NamedTuple):
    """A row of `ledger.lake_files`."""

    name: str
    month: date
    revision: int
    rows: int | None = None  # None until it is written
    key: str = ""
    sha256: str = ""
    version: str = ""


class Lake:
    def __init__(self, settings: Settings, db: Connection) -> None:
        self.settings, self.db, self.store = settings, db, settings.lake_store()
        self.folder = SQL.one(db, "ledger")["ledger_id"]  # so that ledgers can share a store

    def needed(self, revision: int, days: Days = ALL_DAYS) -> list[MonthFile]:
        rows = SQL.all(self.db, "needed", revision=revision, tables=list(TABLES), **days._asdict())
        return [MonthFile(**row) for row in rows]

    def files(self, revision: int, names: Collection[str] = TABLES, days: Days = ALL_DAYS) -> list[MonthFile]:
        """The files of these tables and days, in order. A month that lacks one is written first."""
        missing = [file for file in self.needed(revision, days) if not self.is_intact(file)]
        if months := {file.month for file in missing if file.name in names}:
            self.write(revision, [file for file in missing if file.month in months])
        return [file for file in self.needed(revision, days) if file.rows and file.name in names]

    def try_alone(self) -> bool:
        """Keep all others out from now on, unless one has the lake open."""
        return SQL.one(self.db, "try_alone")["alone"]

    def is_intact(self, file: MonthFile) -> bool:
        """The bytes are read only if the store shows another version than when they were last checked."""
        if not file.rows:
            return file.rows == 0
        if (version := self._versions.get(file.key)) == file.version:
            return True
        if intact := self.store.has_hash(file.key, file.sha256):
            with transaction(self.settings) as db:
                _record(db, [file._replace(version=version or "")])
        return intact

    def write(self, revision: int, files: list[MonthFile]) -> None:
        from hippo.lake import months  # DuckDB and Arrow are slow to import

        damaged = {file.key for file in files if file.key and not self.store.has_hash(file.key, file.sha256)}
        for key in damaged:  # an Iceberg tag that names it should fail, and not give wrong sums
            self.store.delete(key)
        (fingerprint,) = SQL.column(self.db, "fingerprint", revision=revision)
        with self.store.scratch() as folder:
            handed = handover.take(self.store, fingerprint, folder)
            months.compute(self.settings, revision, files, folder, self._keep, handed)
        vars(self).pop("_versions", None)

    def _keep(self, month: "Month") -> None:
        month.assert_adds_up()
        written = [
            file._replace(key=f"{self.folder}/{file.key}") if file.rows else file for file in month.write_files()
        ]
        self.store.move_in({file.key: month.path(file) for file in written if file.rows})
        versions = {item.key: item.version for item in self.store.list(f"{self.folder}/{month.first_day:%Y-%m}")}
        with transaction(self.settings) as db:
            month.store_middles(db)
            _record(db, (file._replace(version=versions.get(file.key, "")) for file in written))

    @cached_property
    def _versions(self) -> dict[str, str]:
        return {item.key: item.version for item in self.store.list(self.folder)}


@contextmanager
def open_lake(settings: Settings) -> Iterator[Lake]:
    """No file is pruned while it is open."""
    with file_errors(), transaction(settings) as db:
        SQL.run(db, "share")
        yield Lake(settings, db)


def local_path(store: Store, file: MonthFile, scratch: Path) -> Path:
    """A bucket's file is copied into `scratch`."""
    if isinstance(store, FolderStore):
        return Path(store.url(file.key))
    path = scratch / file.key.rpartition("/")[2]
    with path.open("wb") as copy:
        if store.has_hash(file.key, file.sha256, copy):
            return path
    raise TransientError(f"{store.url(file.key)} changed while it was being read. Run the command again.")


def _record(db: Connection, files: Iterable[MonthFile]) -> None:
    SQL.run(db, "record", files=json_text([file._asdict() for file in files]))
