"""What every store offers. Keys are relative, with `/` between their parts. A write is atomic and durable."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple

from hippo.storage.checksum import sha256_of


class StoredObject(NamedTuple):
    key: str
    size: int
    version: str  # changes whenever the content does


class Store(ABC):
    @abstractmethod
    def url(self, key: str) -> str:
        """Where a person finds the key: a path or an s3:// URL."""

    @abstractmethod
    def open(self, key: str, version: str = "") -> AbstractContextManager[IO[bytes]]:
        """A stream of the key's bytes. Raises KeyError when there is no such key, or not in the listed `version`."""

    @abstractmethod
    def list(self, folder: str = "") -> Iterator[StoredObject]:
        """Everything below a folder, at any depth."""

    @abstractmethod
    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary local folder from which `move_in` is cheap."""

    @abstractmethod
    def move_in(self, files: Mapping[str, Path]) -> None:
        """Store files from `scratch` under their keys, in the order given."""

    @abstractmethod
    def move_in_folder(self, key: str, folder: Path, marker: str) -> None:
        """Store the files of a folder from `scratch`. A reader that finds the file `marker` finds all the others."""

    @abstractmethod
    def create(self, key: str, content: bytes) -> bool:
        """Write the key unless it exists. Of several writers at once, exactly one gets True."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove the key, if it exists."""

    def destroy(self, key: str) -> None:
        """Remove the key with every earlier version of it."""
        self.delete(key)

    def rename(self, key: str, new_key: str) -> None:
        """Of a small file, if it exists."""
        if (content := self.read(key)) is not None:
            self.write(new_key, content)
            self.delete(key)

    def remove_empty_folder(self, key: str) -> None:  # noqa: B027
        """A bucket has no folders."""

    def free_bytes(self) -> int | None:
        """None where there is no limit."""
        return None

    def read(self, key: str) -> bytes | None:
        try:
            with self.open(key) as stream:
                return stream.read()
        except KeyError:
            return None

    def has_hash(self, key: str, sha256: str, copy_to: IO[bytes] | None = None) -> bool:
        """False also if there is no such key."""
        try:
            with self.open(key) as stream:
                return sha256_of(stream, copy_to) == sha256
        except KeyError:
            return False

    def write(self, key: str, content: bytes) -> None:
        with self.scratch() as folder:
            (folder / "content").write_bytes(content)
            self.move_in({key: folder / "content"})
