"""Marks of what has been announced, so that a retry, on any worker, doesn't announce it again."""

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
        """False if it was set already. Where no mark can be kept, saying a thing twice beats not saying it."""
        for store, key in self._places:
            with suppress(HippoError), file_errors():
                if not store().create(key, b""):
                    return False
        return True

    def clear(self) -> None:
        for store, key in self._places:
            with suppress(HippoError), file_errors():
                store().delete(key)
