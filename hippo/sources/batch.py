"""Read retained files into Parquet files of validated columns. `schemas.py` describes those."""

from pathlib import Path
from typing import NamedTuple

from hippo.request import Kind
from hippo.sources.rules import Rules
from hippo.storage import Store


class File(NamedTuple):
    id: int
    kind: Kind  # a feed's files are "claims"
    sha256: str
    size: int
    path: str
    rules: Rules


class Count(NamedTuple):
    kind: str
    code: str
    field: str
    invalid: bool
    records: int


class FileResult(NamedTuple):
    file_id: int
    error: str | None
    counts: list[Count]


def read_files(store: Store, files: list[File], folder: Path) -> list[FileResult]:
    """A file that fails may leave some of its rows in `folder`, and doesn't stop the others."""
    from hippo.sources.reading import read_into  # Arrow is slow to import

    return read_into(store, files, folder)
