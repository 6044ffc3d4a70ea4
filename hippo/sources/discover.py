"""Find the files below a source directory, on disk or on S3, without leaving the input root."""

import os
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
from hippo.sources.selection import MOST_CONTROL_BYTES, Selection, refuse_table_log
from hippo.storage import Store, open_store
from hippo.storage.folder import version_of

S3 = "s3://"
FEED_SUFFIXES = (".yaml", ".yml")
_ALL = Selection()

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class SourceFile(NamedTuple):
    kind: Kind
    path: str
    size: int
    version: str | None  # the same version means the same bytes; None where that isn't certain
    open: Opener
    feed: str = DEFAULT_FEED
    control: bytes | None = None  # the control file beside it


class Discovery:
    def __init__(self) -> None:
        self.files: dict[tuple[Kind, str, str], SourceFile] = {}
        self.skipped = 0
        self.notes: list[str] = []

    def add_directory(
        self, settings: Settings, kind: Kind, directory: str, feed: str = DEFAULT_FEED, selection: Selection = _ALL
    ) -> None:
        location, listing = locate(settings, directory), _Listing(kind, feed, selection)
        if location.startswith(S3):
            listing.add_prefix(open_store(location, settings.s3_options))
        elif _exists(location):
            listing.add_folder(Path(location))
        elif feed != DEFAULT_FEED:
            raise ConfigError(
                f"{location} doesn't exist. Correct `files` of the feed {feed}: it is relative to the feed file."
            )
        else:
            raise ConfigError(f"The {kind} directory {location} doesn't exist. Check the path.")
        self._add(listing)

    def add_folder(self, kind: Kind, folder: Path, shown_as: str) -> None:
        """`shown_as` stands for a temporary folder in the ledger's paths."""
        listing = _Listing(kind, DEFAULT_FEED, _ALL)
        listing.add_folder(folder, shown_as)
        self._add(listing)

    def _add(self, listing: "_Listing") -> None:
        self.files |= {(file.kind, file.path, file.feed): file for file in listing.with_controls()}
        self.skipped += listing.skipped
        self.notes += listing.notes()


class _Listing:
    """The files of one source directory."""

    def __init__(self, kind: Kind, feed: str, selection: Selection) -> None:
        self.kind, self.feed, self.selection = kind, feed, selection
        self.files: list[SourceFile] = []
        self.controls: dict[str, SourceFile] = {}  # by lower-case path
        self.skipped = self.left_out = 0

    def add_folder(self, folder: Path, shown_as: str | None = None) -> None:
        root, selection = str(folder), self.selection
        waiting = [root]
        if selection.control_file and folder.is_file():
            with _reading(root):
                name = selection.control_of(folder.name).lower()
                waiting += [str(path) for path in folder.parent.iterdir() if path.name.lower() == name]
        while waiting:
            path = waiting.pop()
            shown = printable(shown_as + path.removeprefix(root) if shown_as else path)
            with _reading(shown):
                status = os.lstat(path)
                may_hold_files = selection.reaches_subfolders and not stat.S_ISREG(status.st_mode)
                if path != root and not may_hold_files and self._leaves_out(path.removeprefix(root).lstrip("/")):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    with os.scandir(path) as entries:
                        waiting += [entry.path for entry in entries if not self._skips(shown, entry.name)]
                elif stat.S_ISREG(status.st_mode):
                    version = version_of(status) if _is_stable(status) and not shown_as else None
                    self._add(shown, status.st_size, version, partial(_open_unchanged, path, shown, status))
                elif stat.S_ISLNK(status.st_mode):
                    raise symlink_error(shown)
                else:
                    raise SourceError(f"{shown} is not a regular file. Move it out of the folder.")

    def add_prefix(self, store: Store) -> None:
        objects, root = list(store.list()), store.url("")
        if not objects:
            what = self.kind if self.feed == DEFAULT_FEED else f"feed {self.feed}"
            raise ConfigError(f"There is nothing under {root}. Check the prefix, or leave the {what} out.")
        for item in objects:
            if not any(self._skips(root, name) for name in item.key.split("/")) and not self._leaves_out(item.key):
                self._add(
                    store.url(item.key), item.size, item.version, partial(_open_object, store, item.key, item.version)
                )

    def with_controls(self) -> Iterator[SourceFile]:
        for file in self.files:
            if self.controls and (control := self.controls.get(self.selection.control_of(file.path).lower())):
                with control.open() as stream:
                    file = file._replace(control=stream.read(MOST_CONTROL_BYTES + 1))
            yield file

    def notes(self) -> Iterator[str]:
        if self.left_out:
            pattern = self.selection.pattern
            yield f"Files that the pattern {pattern} of the feed {self.feed} left out: {self.left_out:,}."
        expected = (self.selection.control_of(file.path).lower() for file in self.files)
        if self.controls and (alone := sorted(self.controls.keys() - set(expected))):
            yield (
                f"Control files of the feed {self.feed} whose data file is not there: {len(alone):,}, "
                f"such as {self.controls[alone[0]].path}."
            )

    def _add(self, path: str, size: int, version: str | None, opener: Opener) -> None:
        file = SourceFile(self.kind, path, size, version, opener, self.feed)
        if self.selection.is_control(path):
            self.controls[path.lower()] = file
        elif not size and CONTRACT.skips_file(path.rpartition("/")[2], size):
            self.skipped += 1
        elif self.feed == DEFAULT_FEED or not path.lower().endswith(FEED_SUFFIXES):
            self.files.append(file)

    def _leaves_out(self, relative: str) -> bool:
        is_wanted = self.selection.wants(relative) or self.selection.is_control(relative)
        self.left_out += not is_wanted and not relative.lower().endswith(FEED_SUFFIXES)
        return not is_wanted

    def _skips(self, folder: str, name: str) -> bool:
        refuse_table_log(folder, name)
        skipped = CONTRACT.skips(name) and not self.selection.is_control(name)
        self.skipped += skipped
        return skipped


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
    """Links above a source, such as macOS's /tmp, are followed. The source itself must not be a link."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def symlink_error(path: str) -> SourceError:
    return SourceError(f"{path} is, or lies behind, a symlink. Give the real path, or copy the files.")


def _changed_error(path: str) -> TransientError:
    return TransientError(f"{path} changed while it was being read. Run again once it is completely written.")


def _is_stable(status: os.stat_result) -> bool:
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
        if version_of(os.fstat(descriptor)) != version_of(listed):
            raise _changed_error(shown)


@contextmanager
def _open_object(store: Store, key: str, version: str) -> Iterator[IO[bytes]]:
    try:
        with store.open(key, version) as stream:
            yield stream
    except KeyError:
        raise _changed_error(store.url(key)) from None
