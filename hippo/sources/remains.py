"""What remains of a purged file: the validated, mapped fields that the ledger took from it.

They lie in `files/purged/<SHA-256>/`, with a folder for each set of rules under which the file was admitted. Each has
the Parquet files that reading the file gave, and `counts.json`, which is written last.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from hippo.sources import retained
from hippo.sources.file import Count, File, FileResult
from hippo.storage import Store

FOLDER = f"{retained.FOLDER}/purged"  # so that every backup of the files has them
_COUNTS = "counts.json"


def hashes(store: Store) -> set[str]:
    """Of the files that have remains. A purge that was cut off may have left their bytes too."""
    return {item.key.split("/")[-3] for item in store.list(FOLDER) if item.key.endswith(_COUNTS)}


def exist(store: Store, sha256: str) -> bool:
    return any(item.key.endswith(_COUNTS) for item in store.list(f"{FOLDER}/{sha256}"))


def keep(store: Store, file: File, folder: Path, counts: list[Count]) -> None:
    """Store the Parquet files in a scratch folder."""
    (folder / _COUNTS).write_text(json.dumps(counts))
    store.move_in({f"{_folder(file)}/{path.name}": path for path in sorted(folder.glob("*.parquet"))})
    store.move_in({f"{_folder(file)}/{_COUNTS}": folder / _COUNTS})


def result_of(store: Store, file: File) -> FileResult:
    if (counts := store.read(f"{_folder(file)}/{_COUNTS}")) is None:
        error = (
            f"{file.path} was purged, so it can't be read again with a changed feed file or contract. "
            "Take it out of this run."
        )
        return FileResult(file.id, error, [])
    return FileResult(file.id, None, [Count(*count) for count in json.loads(counts)])


def tables(store: Store, file: File, folder: Path) -> Iterator[tuple[str, Path]]:
    """Each Parquet file's name, and a copy in `folder` that lasts until the next is asked for."""
    copy = folder / "remains"
    for key in sorted(item.key for item in store.list(_folder(file)) if item.key.endswith(".parquet")):
        with store.open(key) as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield Path(key).stem, copy
        copy.unlink()


def links_key(sha256: str) -> str:
    """The file's rows that `superseded_rows` links to others. Finding those takes the bytes."""
    return f"{FOLDER}/{sha256}/links.json"


def _folder(file: File) -> str:
    return f"{FOLDER}/{file.sha256}/{file.kind}-{file.rules.sha256}"
