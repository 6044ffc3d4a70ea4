"""A run hands its export a Parquet copy of the records that it stored, which saves reading them back from PostgreSQL.

The copy goes from folder to folder by renaming, so only a lake on the retained store's file system gets one. It is
never needed: an export that finds none, or a damaged one, reads the database.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import xxhash

from hippo.errors import HippoError
from hippo.model import ORIGIN, names
from hippo.settings import Settings
from hippo.storage import FolderStore, Store

if TYPE_CHECKING:
    import pyarrow as pa

_FOLDER = "handover"
_BATCHES_IN_A_GROUP = 16


def copying(batches: Iterator["pa.RecordBatch"], folder: Path | None) -> Iterator["pa.RecordBatch"]:
    """Passes the batches on, and writes them to a new file. They come month by month, so a month has its own groups."""
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    if not (folder and (group := list(islice(batches, 1)))):
        yield from batches
        return
    columns = [name for name in group[0].schema.names if name not in names(ORIGIN)]
    options = {"use_dictionary": ["kind", "feed", "outcome"], "write_statistics": ["claim_date", "target_date"]}
    with pq.ParquetWriter(folder / uuid4().hex, group[0].select(columns).schema, compression="none", **options) as file:
        yield group[0]
        for batch in batches:
            yield batch
            if len(group) == _BATCHES_IN_A_GROUP:
                file.write_table(pa.Table.from_batches(group).select(columns))
                group.clear()
            group.append(batch)
        file.write_table(pa.Table.from_batches(group).select(columns))


def offer(settings: Settings, folder: Path, fingerprint: str) -> None:
    """Call after the commit. This replaces any copy that no export has taken."""
    with suppress(HippoError, OSError):
        if isinstance(lake := settings.lake_store(), FolderStore):
            lake.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.rmtree(lake.root / _FOLDER, ignore_errors=True)
            (lake.root / _FOLDER).mkdir(mode=0o700)
            folder.rename(lake.root / _FOLDER / _name(folder, fingerprint))


def take(lake: Store, fingerprint: str, scratch: Path) -> list[str]:
    """Move the copy to the lake's scratch folder. Returns its files, if they are whole and of this revision."""
    with suppress(OSError):
        if isinstance(lake, FolderStore):
            for folder in (lake.root / _FOLDER).rename(scratch / _FOLDER).iterdir():
                if folder.name == _name(folder, fingerprint):
                    return sorted(map(str, folder.iterdir()))
    return []


def _name(folder: Path, fingerprint: str) -> str:
    """The files aren't flushed to disk, so a power cut may damage them."""
    digest = xxhash.xxh3_128(fingerprint.encode())
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
