"""Marker files that stop a retry, on any worker, from announcing the same thing again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from hippo.errors import HippoError, file_errors
from hippo.settings import Settings
from hippo.storage import Store


class Mark:
    """Kept in the output store, which workers share, and in the home, since that store may be what failed."""

    def __init__(self, settings: Settings, *identity: object) -> None:
        self._key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        self._places: list[tuple[Callable[[], Store], str]] = [
            (lambda: settings.store(None, "announced"), self._key),
            (settings.output_store, f".announced/{self._key}"),
        ]

    def set(self) -> bool:
        """False if it was set already. True if it can't be stored, since a duplicate is better than silence."""
        for store, key in self._places:
            with suppress(HippoError), file_errors():
                if not store().create(key, b""):
                    return False
        return True

    def is_set(self) -> bool:
        for store, key in self._places:
            with suppress(HippoError), file_errors():
                if store().read(key) is not None:
                    return True
        return False

    def do_once(self, action: Callable[[], object]) -> bool:
        """Returns whether the action has succeeded, now or earlier. If it hasn't, a later call tries it again."""
        if not self.set():
            return True
        succeeded = False
        try:
            succeeded = bool(action())
        finally:
            for store, key in () if succeeded else self._places:
                with suppress(HippoError), file_errors():
                    store().delete(key)
        return succeeded
