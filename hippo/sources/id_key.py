"""The ledger's secret, without which nobody can work out a partner's own ID from a claim's ID."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID

from hippo.errors import IntegrityError
from hippo.storage import Store

KEY = "journal/id-key"  # beside the entries, so that every backup of the journal has it


@dataclass(frozen=True)
class IdKey:
    """An ID is the 16-byte hash of a row's key, encrypted as one AES block. So it can be turned back into that hash."""

    secret: bytes = field(repr=False)

    @staticmethod
    def of(store: Store) -> "IdKey":
        """The store's key, which is made on first use."""
        if store.read(KEY) is None:
            store.create(KEY, secrets.token_hex(32).encode())
        return IdKey((store.read(KEY) or b"").strip())

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"fingerprint " + self.secret).hexdigest()

    def encrypt(self, hashes: bytes) -> bytes:
        return bytes(self._cipher.encryptor().update(hashes))

    def decrypt(self, ids: bytes) -> bytes:
        return bytes(self._cipher.decryptor().update(ids))

    def keyed(self, unkeyed: UUID) -> UUID:
        return UUID(bytes=self.encrypt(unkeyed.bytes))

    def pseudonym(self, value: str) -> str:
        """Unlike an ID, it can't be turned back."""
        return hmac.digest(self.secret, b"pseudonym " + value.encode(), "sha256")[:16].hex()

    @cached_property
    def _cipher(self) -> Any:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        return Cipher(algorithms.AES(hashlib.sha256(self.secret).digest()), modes.ECB())


def require(store: Store, fingerprint: str | None) -> None:
    """Refuse a store that lacks the key with which the ledger's IDs were made."""
    if fingerprint and IdKey((store.read(KEY) or b"").strip()).fingerprint != fingerprint:
        raise IntegrityError(
            f"The ledger's secret {store.url(KEY)} is missing or has changed. Under another secret every resent claim "
            "would count twice, so nothing was published. Restore that file from a backup."
        )
