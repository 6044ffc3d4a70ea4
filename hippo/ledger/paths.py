"""Match a path that an operator typed to the paths that the ledger knows."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from hippo.errors import ConfigError
from hippo.settings import Settings
from hippo.sources.discover import locate
from hippo.storage import open_store, sha256_of

HASH_PREFIX = re.compile("[0-9a-f]{8,64}")


def matching_paths(settings: Settings, given: str, known: Collection[str]) -> list[str]:
    """A path that exists, or that the ledger knows, matches only itself. Any other matches all that end in it."""
    with suppress(ConfigError):  # outside the input root
        if (exact := locate(settings, given)) in known:
            return [exact]
        if os.path.lexists(exact) or hash_of(settings, exact):
            return []
    return sorted(path for path in known if path == given or path.endswith(f"/{given}"))


def hash_of(settings: Settings, location: str) -> str | None:
    """The SHA-256 of the file or S3 object that is there now."""
    if not location.startswith("s3://") and not Path(location).is_file():
        return None
    folder, _, name = location.rpartition("/")
    with suppress(KeyError), open_store(folder or "/", settings.s3_options).open(name) as stream:
        return sha256_of(stream)
    return None
