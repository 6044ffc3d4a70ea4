"""The formats that Hippo reads, and which of them a file has. A reader is imported when a file needs it."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from hippo.errors import SourceError

ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
PACKED_SUFFIXES = (".gz", ".bz2", ".zst", ".zip")
_PACKED = re.compile(f"(?:{'|'.join(map(re.escape, PACKED_SUFFIXES))})$", re.IGNORECASE)


class Format(NamedTuple):
    reader: str  # module:function in hippo.sources.readers
    suffixes: tuple[str, ...] = ()
    magic: tuple[bytes, ...] = ()  # a file that starts so has this format, whatever its name


FORMATS = {
    "delimited": Format("delimited:read_delimited", (".csv", ".tsv", ".txt")),
    "fixed": Format("fixed:read_fixed"),
    "xlsx": Format("workbook:read_workbook", (".xlsx",), (ZIP_MAGIC,)),
    "parquet": Format("parquet:read_parquet", (".parquet",), (b"PAR1\x15",)),
    "json": Format("json_cells:read_json", (".json", ".jsonl", ".ndjson")),
}


def format_of(head: bytes, name: str, declared: str | None = None) -> str:
    if head.startswith(_OLD_EXCEL):
        raise SourceError(f"{name} is an old .xls workbook or has a password. Save it as plain .xlsx, or as CSV.")
    by_content = (key for key, format in FORMATS.items() if head.startswith(format.magic))
    by_name = (key for key, format in FORMATS.items() if suffix(name) in format.suffixes)
    return next(by_content, None) or declared or next(by_name, "delimited")


def unpacked_name(name: str) -> str:
    return _PACKED.sub("", name)


def likely_size(name: str, size: int) -> int:
    """About what a file unpacks to, which is what reading it costs."""
    return 4 * size if _PACKED.search(name) else size


def suffix(name: str) -> str:
    return PurePosixPath(unpacked_name(name).lower()).suffix
