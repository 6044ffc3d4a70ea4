"""Find a run's feed files and their folders, on disk or on S3, without leaving the input root."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hippo.errors import ConfigError, file_errors
from hippo.feeds.definition import FeedFile
from hippo.feeds.parse import MOST_BYTES, parse_feed
from hippo.settings import Settings
from hippo.sources.discover import FEED_SUFFIXES, S3, locate
from hippo.sources.selection import Selection, split_pattern
from hippo.storage import open_store


class LocatedFeed(NamedTuple):
    definition: FeedFile
    path: str  # of the feed file
    files: str
    selection: Selection  # of what lies there


def load_feeds(settings: Settings, paths: Iterable[str]) -> list[LocatedFeed]:
    feeds: dict[str, LocatedFeed] = {}
    for path in dict.fromkeys(locate(settings, path) for path in paths):
        definition = parse_feed(_read(settings, path), path)
        if other := feeds.get(definition.name):
            raise ConfigError(f"{other.path} and {path} both define the feed {definition.name}. Give one of them.")
        folder, pattern = split_pattern(definition.files)
        selection = Selection(pattern, definition.trailer.file if definition.trailer else None)
        try:
            feeds[definition.name] = LocatedFeed(definition, path, locate(settings, _beside(path, folder)), selection)
        except ConfigError as error:
            raise ConfigError(f"{path}: files: {error}") from None
    return list(feeds.values())


def _read(settings: Settings, path: str) -> bytes:
    if not path.lower().endswith(FEED_SUFFIXES):
        raise ConfigError(f"{path} is not a feed file (.yaml). Draft one from a partner's file with `hippo feed init`.")
    absent = ConfigError(f"The feed file {path} doesn't exist. Check the path.")
    if path.startswith(S3):
        folder, _, name = path.rpartition("/")
        try:
            with open_store(folder, settings.s3_options).open(name) as stream:
                return stream.read(MOST_BYTES + 1)
        except KeyError:
            raise absent from None
    with file_errors():
        if not Path(path).is_file():
            raise absent
        with Path(path).open("rb") as stream:
            return stream.read(MOST_BYTES + 1)


def _beside(feed_file: str, files: str) -> str:
    if files.startswith((S3, "/", "~")):
        return files
    if not feed_file.startswith(S3):
        return os.path.normpath(Path(feed_file).parent / files)
    bucket, _, key = feed_file.removeprefix(S3).partition("/")
    prefix = posixpath.normpath(posixpath.join(posixpath.dirname(key), files))
    if prefix.partition("/")[0] == "..":
        raise ConfigError(f"{files} leads out of the bucket. Give a path within it, or an s3:// prefix.")
    return f"{S3}{bucket}/{prefix}".removesuffix("/.")
