"""Read retained files into Parquet files of validated columns. `schemas.py` describes those."""

from pathlib import Path

from hippo.sources.file import File, FileResult
from hippo.storage import Store


def read_files(store: Store, files: list[File], folder: Path) -> list[FileResult]:
    """A file that fails may leave some of its rows in `folder`, and doesn't stop the others."""
    from hippo.sources.reading import read_into  # Arrow is slow to import

    return read_into(store, files, folder)
