"""Retained bytes: every source file, kept under its SHA-256. Staging reads nothing else."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from hippo.errors import IntegrityError, SourceError
from hippo.storage import Store

FOLDER = "files"


class Missing(IntegrityError):
    """The store doesn't have the file, which may have been purged."""


def key(sha256: str) -> str:
    return f"{FOLDER}/{sha256}"


def hashes(store: Store) -> set[str]:
    names = (item.key.removeprefix(f"{FOLDER}/") for item in store.list(FOLDER))
    return {name for name in names if "/" not in name}


@contextmanager
def open_content(store: Store, sha256: str, name: str) -> Iterator[io.BufferedReader]:
    """By the end of the block, the file's bytes have been checked against the hash."""
    with _open_checked(store, sha256, name) as raw:
        yield io.BufferedReader(raw)


def check(store: Store, sha256: str, name: str) -> None:
    with _open_checked(store, sha256, name):
        pass


class _Hashing(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.digest = stream, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.digest.update(data)
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _open_checked(store: Store, sha256: str, name: str) -> Iterator[_Hashing]:
    def damaged(how: str) -> str:
        return (
            f"The retained file {store.url(key(sha256))} ({name}) {how}. "
            "Restore it from a backup, or delete it and run the original file again."
        )

    def finish(raw: _Hashing) -> None:
        while raw.read(2**16):
            pass
        if raw.digest.hexdigest() != sha256:
            raise IntegrityError(damaged("has changed")) from None

    try:
        with store.open(key(sha256)) as stream:
            raw = _Hashing(stream)
            try:
                yield raw
            except SourceError:
                finish(raw)  # don't blame the sender for damage to our copy
                raise
            finish(raw)
    except KeyError as error:
        if error.args != (key(sha256),):
            raise
        raise Missing(damaged("is missing")) from None
