"""A run's own record: its request, its frozen manifest and its outcome."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from hippo import errors
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, DataError, HippoError, TransientError, safe_errors
from hippo.ledger.readings import Reading
from hippo.request import RunRequest
from hippo.settings import Settings

SQL = Statements(__file__)


class Run(NamedTuple):
    id: int
    key: str
    request: RunRequest
    freeze_order: int | None
    files: int
    skipped_files: int | None


class ManifestFile(NamedTuple):
    file: Reading
    staged: bool
    admitted: bool
    withdrawn: bool


def start(db: Connection, key: str, request: RunRequest) -> Run:
    SQL.run(db, "start", key=key, request=request.model_dump_json())
    run = get(db, key)
    if run.request != request:
        raise ConfigError(f"Run {key} was started with other options. Start a new run.")
    return run


def get(db: Connection, key: str) -> Run:
    if not (row := SQL.first(db, "get", key=key)):
        raise DataError(f"Run {key} didn't get as far as the ledger. See the log of its first step.")
    return Run(request=RunRequest(**row.pop("request")), **row)


def manifest(db: Connection, run: Run) -> list[ManifestFile]:
    """One item for each path, in order. Bytes that are admitted keep their reading, unless the run rereads them."""
    if run.freeze_order is None:
        raise DataError(f"Run {run.key} has no frozen manifest. Start a new run.")
    files = [
        ManifestFile(
            Reading(*(row[name] for name in Reading._fields)), row["staged"], row["admitted"], row["withdrawn"]
        )
        for row in SQL.all(db, "manifest", run=run.id, reread=run.request.reread)
    ]
    lists = [item for item in files if item.file.kind == "pharmacies" and not item.withdrawn]
    if run.request.pharmacy_files != "latest" or not lists:
        return files
    superseded = set(lists) - {max(lists, key=lambda item: (PurePosixPath(item.file.path).name, item.file.path))}
    return [item for item in files if item not in superseded]


def distinct(files: list[ManifestFile]) -> list[Reading]:
    """The same bytes under several names are one file, known by the first."""
    return list({item.file.id: item.file for item in reversed(files)}.values())[::-1]


def published_revision(db: Connection, run: Run) -> int | None:
    """The revision that the ledger was at once the run had published, new or not."""
    return next(iter(SQL.column(db, "published_revision", run=run.id)), None)


def new_revision(db: Connection, key: str) -> int | None:
    return next(iter(SQL.column(db, "new_revision", key=key)), None)


def record_export(db: Connection, run: Run, path: str) -> None:
    SQL.run(db, "record_export", run=run.id, path=path)


@contextmanager
def step(settings: Settings, key: str, name: str) -> Iterator[None]:
    """Persist a step's failure, if the database is there to take it."""
    try:
        with safe_errors():
            yield
    except HippoError as error:
        with suppress(HippoError), transaction(settings) as db:
            SQL.run(db, "record_failure", key=key, step=name, type=type(error).__name__, message=str(error))
        raise


def require_complete(db: Connection, key: str) -> None:
    """Raise what kept the run from publishing and exporting."""
    get(db, key)
    outcome = SQL.one(db, "outcome", key=key)
    if outcome["status"] == "failed":
        raise getattr(errors, outcome["error_type"])(outcome["error_message"])
    if outcome["status"] != "succeeded":
        raise TransientError(f"Run {key} was cut off before it finished. Nothing is lost; start it again.")
