"""Match a path that an operator typed to the paths that the ledger knows."""

from collections.abc import Collection
from contextlib import suppress

from hippo.errors import HippoError
from hippo.settings import Settings
from hippo.sources.discover import locate


def matching_paths(settings: Settings, given: str, known: Collection[str]) -> list[str]:
    """The path itself, read as a source directory would be; failing that, all that end with it."""
    with suppress(HippoError):
        if (exact := locate(settings, given)) in known:
            return [exact]
    return sorted(path for path in known if path == given or path.endswith(f"/{given}"))
