"""The hash by which stored bytes are named and checked."""

import hashlib
from typing import IO


def sha256_of(stream: IO[bytes], copy_to: IO[bytes] | None = None) -> str:
    """`hashlib.file_digest` makes no copy, and needs a `readinto` that older boto3 streams lack."""
    digest = hashlib.sha256()
    while chunk := stream.read(2**20):
        digest.update(chunk)
        if copy_to:
            copy_to.write(chunk)
    return digest.hexdigest()
