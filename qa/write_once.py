"""A write that only the first of several machines wins."""

from contextlib import suppress
from pathlib import Path

from hippo.errors import TransientError
from hippo.storage import FolderStore, Store


def write_once(store: Store, key: str, content: bytes) -> bytes:
    """Write the key unless it exists, atomically, and return what it now holds."""
    if isinstance(store, FolderStore):
        target = Path(store.url(key))
        with store.scratch() as folder, suppress(FileExistsError):
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / "content").write_bytes(content)
            target.hardlink_to(folder / "content")
    else:
        _put_unless_present(store, key, content)
    if (held := store.read(key)) is None:
        raise TransientError(f"{store.url(key)} is being written by another run. Run again.")
    return held


def _put_unless_present(store: Store, key: str, content: bytes) -> None:
    from botocore.exceptions import ClientError

    from hippo.storage.s3 import S3Store

    assert isinstance(store, S3Store)
    with store._errors(key):
        try:
            store.client.put_object(Bucket=store.bucket, Key=store.prefix + key, Body=content, IfNoneMatch="*")
        except ClientError as error:
            if error.response["Error"]["Code"] not in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise
