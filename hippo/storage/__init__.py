"""One small store, a folder or an S3 prefix, for sources, retained bytes, exports and QA reports."""

from pathlib import Path
from typing import Any

from hippo.errors import ConfigError
from hippo.storage.base import Store, StoredObject
from hippo.storage.checksum import sha256_of
from hippo.storage.folder import FolderStore

__all__ = ["FolderStore", "Store", "StoredObject", "open_store", "sha256_of"]


def open_store(url: str, s3_options: dict[str, Any] | None = None) -> Store:
    if url.startswith("s3://"):
        from hippo.storage.s3 import S3Store  # boto3 is slow to import

        return S3Store(url, s3_options or {})
    path = url.removeprefix("file://")
    if "://" in path:
        raise ConfigError(
            f"Can't store files at a {path.partition('://')[0]}:// URL. Give a folder or an s3:// prefix."
        )
    return FolderStore(Path(path).expanduser().resolve())
