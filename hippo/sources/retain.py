"""Copy source files into the retained store, hashing while copying so that the hash names exactly the bytes kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from hippo.sources import retained
from hippo.sources.discover import SourceFile
from hippo.storage import Store, sha256_of

T = TypeVar("T")
GROUP_BYTES = 8 * 2**20
_GROUP_FILES = 250
_THREADS = 8


def retain(
    store: Store, files: list[SourceFile], known_hashes: Mapping[tuple[str, str | None], str], unwanted: Set[str]
) -> list[str]:
    """Each file's SHA-256. `known_hashes`, by (path, version), spares rereading a file that needs no copy."""
    settled = retained.hashes(store) | unwanted
    hashes = {file: sha for file in files if (sha := known_hashes.get((file.path, file.version), "")) in settled}

    def copy_group(group: list[SourceFile]) -> None:
        with store.scratch() as scratch:
            copies = {file: scratch / str(number) for number, file in enumerate(group)}
            hashes.update({file: _copy(file, copy) for file, copy in copies.items()})
            store.move_in({retained.key(hashes[file]): copies[file] for file in group if hashes[file] not in settled})

    unread = [file for file in files if file not in hashes]
    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(copy_group, groups(unread, lambda file: file.size)))
    return [hashes[file] for file in files]


def groups(files: Iterable[T], size: Callable[[T], int], most_bytes: int = GROUP_BYTES) -> Iterator[list[T]]:
    """Units of work: small files share the cost of a commit, and a large one stands alone."""
    group: list[T] = []
    total = 0
    for file in files:
        if group and (total + size(file) > most_bytes or len(group) == _GROUP_FILES):
            yield group
            group, total = [], 0
        group.append(file)
        total += size(file)
    if group:
        yield group


def _copy(file: SourceFile, target: Path) -> str:
    with file.open() as source, target.open("wb") as copy:
        return sha256_of(source, copy)
