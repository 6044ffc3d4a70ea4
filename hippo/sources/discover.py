"""Find the files below a source directory, on disk or on S3, without leaving the input root."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from hippo.errors import ConfigError, SourceError, TransientError
from hippo.request import Kind
from hippo.settings import Settings
from hippo.sources.contract import CONTRACT
from hippo.sources.feed import DEFAULT_FEED
from hippo.storage import Store, open_store

_SKIPPED = re.compile("|".join(map(fnmatch.translate, CONTRACT.skipped_names)), re.IGNORECASE)
S3 = "s3://"
FEED_SUFFIXES = (".yaml", ".yml")
_EMPTY_PART = re.compile(r"(.*/)?part-[^/]*")  # what Spark and Hadoop write for a partition without records


class SourceFile(NamedTuple):
    kind: Kind
    path: str
    size: int
    version: str | None  # the same version means the same bytes; None where that isn't certain
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    feed: str = DEFAULT_FEED


class Discovery:
    def __init__(self) -> None:
        self.files: dict[tuple[Kind, str, str], SourceFile] = {}
        self.skipped = 0

    def add_directory(self, settings: Settings, kind: Kind, directory: str, feed: str = DEFAULT_FEED) -> None:
        location = locate(settings, directory)
        if location.startswith(S3):
            self._add_prefix(kind, open_store(location, settings.s3_options), feed)
        elif _exists(location):
            self.add_folder(kind, Path(location), feed=feed)
        elif feed != DEFAULT_FEED:
            raise ConfigError(f"{location} doesn't exist. Correct `files` of the feed {feed}: it starts at its YAML.")
        else:
            raise ConfigError(f"The {kind} directory {location} doesn't exist. Check the path.")

    def add_folder(self, kind: Kind, folder: Path, shown_as: str | None = None, feed: str = DEFAULT_FEED) -> None:
        """`shown_as` stands for a temporary folder in the ledger's paths."""
        waiting = [str(folder)]
        while waiting:
            path = waiting.pop()
            shown = printable(shown_as + path.removeprefix(str(folder)) if shown_as else path)
            with _reading(shown):
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode):
                    with os.scandir(path) as entries:
                        waiting += [entry.path for entry in entries if not self._skips(entry.name)]
                elif stat.S_ISREG(status.st_mode):
                    version = _version(status) if _settled(status) and not shown_as else None
                    opener = partial(_open_unchanged, path, shown, status)
                    self._add(SourceFile(kind, shown, status.st_size, version, opener, feed))
                elif stat.S_ISLNK(status.st_mode):
                    raise symlink_error(shown)
                else:
                    raise SourceError(f"{shown} is not a regular file. Move it out of the folder.")

    def _add_prefix(self, kind: Kind, store: Store, feed: str) -> None:
        objects = list(store.list())
        if not objects:
            what = kind if feed == DEFAULT_FEED else f"feed {feed}"
            raise ConfigError(f"There is nothing under {store.url('')}. Check the prefix, or leave the {what} out.")
        for item in objects:
            if not any(map(self._skips, item.key.split("/"))):
                url = store.url(item.key)
                opener = partial(_open_object, store, item.key, item.version)
                self._add(SourceFile(kind, url, item.size, item.version, opener, feed))

    def _add(self, file: SourceFile) -> None:
        if not file.size and _EMPTY_PART.fullmatch(file.path):
            self.skipped += 1
        elif file.feed == DEFAULT_FEED or not file.path.lower().endswith(FEED_SUFFIXES):
            self.files[file.kind, file.path, file.feed] = file

    def _skips(self, name: str) -> bool:
        skipped = is_skipped(name)
        self.skipped += skipped
        return skipped


def is_skipped(name: str) -> bool:
    return bool(_SKIPPED.match(name))


def printable(path: str) -> str:
    """A file name may hold bytes that aren't text."""
    return os.fsencode(path).decode(errors="backslashreplace")


def locate(settings: Settings, path: str) -> str:
    """The absolute path or URL that a user's path stands for."""
    root = settings.input_dir
    if not path.strip() or "\0" in path:
        raise ConfigError("A source path is empty or holds a NUL. Give a directory's name.")
    if not root:
        return path if path.startswith(S3) else str(_resolve_parent(Path(path).expanduser()))
    outside = ConfigError(f"{path} is outside the input root {root}. Give a path relative to it (HIPPO_INPUT_DIR).")
    if root.startswith(S3):
        prefix = root.rstrip("/") + "/"
        url = path if path.startswith((S3, "/")) else prefix + path
        if not f"{url}/".startswith(prefix) or ".." in url.split("/"):
            raise outside
        return url
    given_root = Path(root).expanduser().absolute()
    real_root = given_root.resolve()
    target = Path(os.path.normpath(given_root / path))
    if target.is_relative_to(given_root):
        target = real_root / target.relative_to(given_root)
    if path.startswith(S3) or not target.is_relative_to(real_root):
        raise outside
    if target.resolve() != target:
        raise symlink_error(str(target))
    return str(target)


def _exists(path: str) -> bool:
    """`os.path.lexists` would also say no for a failing disk, which deserves a retry."""
    with _reading(path), suppress(FileNotFoundError, NotADirectoryError):
        return bool(os.lstat(path))
    return False


def _resolve_parent(path: Path) -> Path:
    """Links above a source, such as macOS's /tmp, are the machine's business. The source itself stays as given."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def symlink_error(path: str) -> SourceError:
    return SourceError(f"{path} is, or lies behind, a symlink. Give the real path, or copy the files.")


def _changed_error(path: str) -> TransientError:
    return TransientError(f"{path} changed while it was being read. Run again once it is completely written.")


def _version(status: os.stat_result) -> str:
    # A rewrite can restore the size and the modification time, but not the change time.
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _settled(status: os.stat_result) -> bool:
    """Within one tick of the file system's clock, a second write would leave the same change time."""
    tick = 0.05 if status.st_ctime_ns % 10**9 else 2
    return time.time() - status.st_ctime > tick


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise SourceError(f"{path} can't be read: permission denied. Give this user read access to it.") from None
    except FileNotFoundError:
        raise _changed_error(path) from None


@contextmanager
def _open_unchanged(path: str, shown: str, listed: os.stat_result) -> Iterator[IO[bytes]]:
    with _reading(shown):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    with os.fdopen(descriptor, "rb") as stream:
        yield stream
        if _version(os.fstat(descriptor)) != _version(listed):
            raise _changed_error(shown)


@contextmanager
def _open_object(store: Store, key: str, version: str) -> Iterator[IO[bytes]]:
    try:
        with store.open(key, version) as stream:
            yield stream
    except KeyError:
        raise _changed_error(store.url(key)) from None
