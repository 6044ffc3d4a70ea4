"""A retained file to read, and the result of reading it."""

from typing import NamedTuple

from hippo.request import Kind
from hippo.sources.rules import Rules


class File(NamedTuple):
    id: int
    kind: Kind  # a feed's files are "claims"
    sha256: str
    size: int
    path: str
    rules: Rules


class Count(NamedTuple):
    kind: str
    code: str
    field: str
    invalid: bool
    records: int


class FileResult(NamedTuple):
    file_id: int
    error: str | None
    counts: list[Count]
