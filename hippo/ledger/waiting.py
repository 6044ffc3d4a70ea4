"""Staged claims, reverts and NADAC rows, which wait in the retained store until a revision admits them.

They are named by their hash, and follow from the retained bytes: one that is lost or changed is only read again.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import get_args

from hippo.db.statements import Connection, Statements
from hippo.errors import HippoError
from hippo.ledger.entry import EventKind
from hippo.storage import Store, sha256_of

SQL = Statements(__file__)
FOLDER = "staged"
_COPIES_AT_ONCE = 4


def put(store: Store, folder: Path) -> list[str]:
    """Returns the keys."""
    files = {}
    for kind in (*get_args(EventKind), "ignored", "nadac"):
        if (path := folder / f"{kind}.parquet").exists():
            with path.open("rb") as file:
                files[f"{FOLDER}/{sha256_of(file)}.{path.name}"] = path
    if files:
        store.move_in(files)
    return list(files)


def fetch(db: Connection, store: Store, file_ids: list[int], folder: Path) -> bool:
    """Copy the files' records into `folder`, if all are there and intact."""
    keys = SQL.column(db, "of_files", ids=file_ids)
    with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
        if None not in keys and all(list(threads.map(lambda key: _copy(store, key, folder), keys))):
            return True
    for path in folder.glob("*.parquet"):
        path.unlink()
    return False


def discard_admitted(db: Connection, store: Store, file_ids: list[int]) -> None:
    """Call after the commit. A bucket's policy may forbid deleting, and what stays behind does no harm."""
    with suppress(HippoError):
        for key in SQL.column(db, "used_up", ids=file_ids):
            store.delete(key)


def discard_abandoned(db: Connection, store: Store) -> list[int]:
    """Those of files that are published, withdrawn or long forgotten. Returns their sizes."""
    sizes = []
    with suppress(HippoError):
        present = list(store.list(FOLDER))
        awaited = set(SQL.column(db, "awaited"))
        for item in (item for item in present if item.key not in awaited):
            store.delete(item.key)
            sizes.append(item.size)
    return sizes


def _copy(store: Store, key: str, folder: Path) -> bool:
    name = key.removeprefix(f"{FOLDER}/")
    with (folder / name).open("wb") as copy:
        return store.has_hash(key, name.partition(".")[0], copy)
