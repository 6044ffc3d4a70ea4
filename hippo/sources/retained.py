"""Retained bytes: every source file, kept under its SHA-256. Staging reads nothing else."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from hippo.errors import IntegrityError, SourceError
from hippo.request import Kind
from hippo.sources.contract import CONTRACT
from hippo.sources.rules import Rules
from hippo.storage import Store

FOLDER = "files"
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_ALLOWANCE = 2 * 2**20  # a small file may compress as well as it likes


def key(sha256: str) -> str:
    return f"{FOLDER}/{sha256}"


def is_json(name: str) -> bool:
    return suffix(name) in (".json", ".jsonl", ".ndjson")


def suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def check_name(kind: Kind, name: str, rules: Rules | None = None) -> None:
    """A feed's files may have any name."""
    suffixes = (rules.contract if rules else CONTRACT).sources[kind].suffixes
    if suffix(name) not in suffixes and not (rules and rules.feed):
        raise SourceError(
            f"{name} is not a kind of file that holds {kind} ({', '.join(suffixes)}, each optionally .gz). "
            "Convert it, or move it out of the folder."
        )


@contextmanager
def open_content(store: Store, kind: Kind, sha256: str, name: str, rules: Rules | None = None) -> Iterator[IO[bytes]]:
    """The file's content, un-gzipped. By the end of the block its bytes have been checked against the hash."""
    check_name(kind, name, rules)
    ratio = (rules.contract if rules else CONTRACT).limits.gzip_ratio
    with _open_checked(store, sha256, name) as raw:
        stream = io.BufferedReader(raw)
        head = stream.peek(2)
        try:
            if not head and name.lower().endswith(".gz"):
                raise EOFError
            yield io.BufferedReader(_Unzipped(stream, raw, name, ratio)) if head.startswith(_GZIP_MAGIC) else stream
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise SourceError(f"{name}: the gzip data is damaged or cut off. Get the file again.") from None


def check(store: Store, sha256: str, name: str) -> None:
    with _open_checked(store, sha256, name):
        pass


class _Hashing(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.digest, self.bytes_read = stream, hashlib.sha256(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.digest.update(data)
        self.bytes_read += len(data)
        buffer[: len(data)] = data
        return len(data)


class _Unzipped(io.RawIOBase):
    def __init__(self, stream: IO[bytes], packed: _Hashing, name: str, ratio: int) -> None:
        self.content, self.packed, self.source_name, self.ratio = gzip.GzipFile(fileobj=stream), packed, name, ratio

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.content.readinto(memoryview(buffer)[:_GZIP_ALLOWANCE])
        if self.content.tell() > _GZIP_ALLOWANCE + self.ratio * self.packed.bytes_read:
            raise SourceError(
                f"{self.source_name} unpacks to over {self.ratio} times its size. If that is right, unpack it."
            )
        return count


@contextmanager
def _open_checked(store: Store, sha256: str, name: str) -> Iterator[_Hashing]:
    def damaged(how: str) -> IntegrityError:
        return IntegrityError(
            f"The retained file {store.url(key(sha256))} ({name}) {how}. "
            "Restore it from a backup, or delete it and run the original file again."
        )

    def finish(raw: _Hashing) -> None:
        while raw.read(2**16):
            pass
        if raw.digest.hexdigest() != sha256:
            raise damaged("has changed") from None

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
        raise damaged("is missing") from None
