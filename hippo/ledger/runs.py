"""A run's own record: its request, its frozen manifest and its outcome."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from hippo import errors
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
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

    @property
    def is_new(self) -> bool:
        return not (self.admitted or self.withdrawn)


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
    """One item for each path, in order. A published file keeps its parse options, unless the run rereads it."""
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
    """The same bytes under several names are one file, which takes the first name."""
    return list({item.file.id: item.file for item in reversed(files)}.values())[::-1]


def published_revision(db: Connection, run: Run) -> int | None:
    """The revision that the ledger was at once the run had published, new or not."""
    return next(iter(SQL.column(db, "published_revision", run=run.id)), None)


def new_revision(db: Connection, key: str) -> int | None:
    return next(iter(SQL.column(db, "new_revision", key=key)), None)


def record_unreadable(db: Connection, key: str, reasons: dict[int, str]) -> None:
    SQL.run(db, "record_unreadable", key=key, ids=list(reasons), reasons=list(reasons.values()))


def unreadable_files(db: Connection, run: Run) -> dict[int, str]:
    """The reasons, by file ID."""
    return {row["file_id"]: row["reason"] for row in SQL.all(db, "unreadable_files", run=run.id)}


def record_preview(db: Connection, run: Run, summary_json: str, refusal: HippoError | None) -> None:
    error = refusal and {"type": type(refusal).__name__, "message": str(refusal), "counts": refusal.counts}
    SQL.run(db, "record_preview", run=run.id, summary=summary_json, error=json.dumps(error))


def preview(db: Connection, key: str) -> tuple[Row, HippoError | None] | None:
    """Of a dry run that got that far: its summary, and the error with which the run would fail."""
    if not (row := SQL.first(db, "preview", key=key)):
        return None
    error = row["error"]
    return row["summary"], error and getattr(errors, error["type"])(error["message"], counts=error["counts"])


def skip_notification(error: HippoError) -> HippoError:
    """Nobody is notified of a dry run."""
    vars(error)["notified"] = True
    return error


def record_export(db: Connection, run: Run, path: str) -> None:
    SQL.run(db, "record_export", run=run.id, path=path)


@contextmanager
def step(settings: Settings, key: str, name: str) -> Iterator[None]:
    """Record a step's failure, if the database can be reached."""
    try:
        with safe_errors():
            yield
    except HippoError as error:
        with suppress(HippoError), transaction(settings) as db:
            SQL.run(db, "record_failure", key=key, step=name, type=type(error).__name__, message=str(error))
            if SQL.first(db, "dry_run", key=key):
                skip_notification(error)
        raise


def require_complete(db: Connection, key: str) -> None:
    """Raise the error that kept the run from publishing and exporting."""
    run = get(db, key)
    outcome = SQL.one(db, "outcome", key=key)
    if outcome["status"] == "failed":
        error = getattr(errors, outcome["error_type"])(outcome["error_message"])
    elif outcome["status"] == "incomplete":
        error = TransientError(f"Run {key} was stopped before it finished. Nothing is lost; start it again.")
    else:
        return
    raise skip_notification(error) if run.request.dry_run else error
