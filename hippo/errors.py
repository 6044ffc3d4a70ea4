"""Expected failures. The type decides the exit code and whether an orchestrator retries.

    HippoError                1  unexpected
    ├── ConfigError           2  settings, arguments or database schema
    ├── DataError             3  the same input would fail again
    │   ├── SourceError          a file can't be read as its kind
    │   ├── PublicationHeld      a delivery looks wrong, and needs --accept-anomalies
    │   ├── FilesQuarantined     the good files were published, and the others quarantined
    │   ├── NoPharmacies         the pharmacy list would be empty
    │   ├── NotReconciled        an invoice differs, or too much is open to close a month
    │   └── IntegrityError       stored state disagrees with itself
    └── TransientError        4  infrastructure; worth a retry

Messages reach logs and orchestrator state, so they hold identifiers and counts, never record content or credentials.
"""

import errno
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hippo.installation import why_hidden


class HippoError(Exception):
    exit_code = 1
    summary: Any = None  # a `RunSummary`, for the failures that have figures: a dry run, or a quarantine

    def __init__(self, *args: object, counts: Mapping[str, Any] | None = None) -> None:
        """`counts` holds what the message says, for programs: numbers, paths and IDs, nested at will."""
        super().__init__(*args)
        self.counts = dict(counts or {})

    def reword(self, message: str) -> None:
        self.args = (message, *self.args[1:])


class ConfigError(HippoError):
    exit_code = 2


class DataError(HippoError):
    exit_code = 3


class SourceError(DataError):
    pass


class PublicationHeld(DataError):
    pass


class FilesQuarantined(DataError):
    pass


class NoPharmacies(DataError):
    pass


class NotReconciled(DataError):
    pass


class IntegrityError(DataError):
    pass


class TransientError(HippoError):
    exit_code = 4


_MISCONFIGURED = {errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG}


@contextmanager
def file_errors() -> Iterator[None]:
    """Turn an operating-system failure into the error that says whether to retry."""
    try:
        yield
    except OSError as error:
        problem = f"Can't use {error.filename or 'a file'}: {error.strerror or type(error).__name__}."
        if error.errno in _MISCONFIGURED:
            raise ConfigError(f"{problem} Check that path and its permissions.") from None
        raise TransientError(f"{problem} Check the disk, then run the command again.") from None


@contextmanager
def import_errors() -> Iterator[None]:
    """Explain an import that fails because a team's own module shadows one of Hippo's."""
    try:
        yield
    except ImportError as error:
        if remedy := why_hidden(error.name or ""):
            raise ConfigError(remedy) from None
        raise


@contextmanager
def safe_errors() -> Iterator[None]:
    """Let only our own errors out. Terminals and orchestrators keep an error's text, and others may quote a record."""
    try:
        with file_errors(), import_errors():
            yield
    except HippoError:
        raise
    except Exception as error:
        raise unexpected(error) from None


def own_error(error: BaseException) -> HippoError:
    return error if isinstance(error, HippoError) else unexpected(error)


def unexpected(error: BaseException) -> HippoError:
    """A lack of memory, or else a bug, named by its type and place. Its own text may quote a record."""
    if isinstance(error, MemoryError):
        return TransientError("Hippo ran out of memory. Free some or raise its limit, then run the command again.")
    frames = reversed(traceback.extract_tb(error.__traceback__)[-6:])
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return HippoError(f"Unexpected {type(error).__name__} at {places}. This is a bug in Hippo; please report it.")
