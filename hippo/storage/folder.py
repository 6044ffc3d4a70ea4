"""A store in a local folder."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from hippo.errors import ConfigError, file_errors
from hippo.storage.base import Store, StoredObject

_SCRATCH_PREFIX = ".scratch-"


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root

    def url(self, key: str) -> str:
        return str(self._path(key))

    @contextmanager
    def open(self, key: str, version: str = "") -> Iterator[IO[bytes]]:
        with file_errors():
            try:
                stream = self._path(key).open("rb")
            except FileNotFoundError:
                raise KeyError(key) from None
            with stream:
                yield stream

    def list(self, folder: str = "") -> Iterator[StoredObject]:
        with file_errors(), suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            for entry in entries:
                key = f"{folder.rstrip('/')}/{entry.name}".lstrip("/")
                if not entry.is_dir():
                    with suppress(FileNotFoundError):
                        status = entry.stat()
                        yield StoredObject(key, status.st_size, version_of(status))
                elif not entry.name.startswith(_SCRATCH_PREFIX):
                    yield from self.list(key)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with file_errors():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _locked(self.root):
                self._remove_abandoned_scratch()
                folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=self.root))
                in_use = os.open(folder, os.O_RDONLY)
                fcntl.flock(in_use, fcntl.LOCK_EX)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                os.close(in_use)

    def move_in(self, files: Mapping[str, Path]) -> None:
        targets = {self._path(key): source for key, source in files.items()}
        folders = {target.parent for target in targets}
        with file_errors():
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
            for source in targets.values():
                _sync(source)
            for target, source in targets.items():
                source.replace(target)
            for folder in {*folders, self.root}:
                _sync(folder)

    def move_in_folder(self, key: str, folder: Path, marker: str) -> None:
        target = self._path(key)
        with file_errors(), _locked(self.root):
            marker_last = sorted(folder.iterdir(), key=lambda path: path.name == marker)
            if target.is_dir():
                # File by file, so that whatever else people keep in the folder never leaves it.
                self.move_in({f"{key}/{path.name}": path for path in marker_last})
                return
            for path in (*marker_last, folder):
                _sync(path)
            folder.rename(target)
            _sync(target.parent)

    def create(self, key: str, content: bytes) -> bool:
        with self.scratch() as folder, _locked(self.root):
            if self._path(key).exists():
                return False
            (folder / "content").write_bytes(content)
            self.move_in({key: folder / "content"})
            return True

    def delete(self, key: str) -> None:
        with file_errors():
            self._path(key).unlink(missing_ok=True)

    def rename(self, key: str, new_key: str) -> None:
        with file_errors(), suppress(FileNotFoundError):  # it needs no room, so it works on a full disk
            self._path(key).replace(self._path(new_key))

    def remove_empty_folder(self, key: str) -> None:
        with file_errors(), _locked(self.root), suppress(FileNotFoundError):
            if not any(self._path(key).iterdir()):
                self._path(key).rmdir()

    def free_bytes(self) -> int:
        with file_errors():
            return shutil.disk_usage(self.root).free

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise ConfigError(f"{key!r} would leave {self.root}.")
        return self.root / key

    def _remove_abandoned_scratch(self) -> None:
        """A killed process leaves its scratch folder behind, but not its lock on it."""
        for folder in self.root.glob(f"{_SCRATCH_PREFIX}*"):
            with suppress(OSError), _locked(folder, fcntl.LOCK_NB):
                shutil.rmtree(folder)


def version_of(status: os.stat_result) -> str:
    # A rewrite can restore the size and the modification time, but not the change time.
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
