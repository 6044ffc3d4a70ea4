"""Which of a folder's files are a feed's data: its `files` pattern, its control files, and no table with a log."""

import fnmatch
import posixpath
import re
from typing import NamedTuple

from hippo.errors import SourceError
from hippo.sources.formats import unpacked_name

MOST_CONTROL_BYTES = 2**16
_TABLE_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi"}


class Selection(NamedTuple):
    pattern: str = ""  # below the folder
    control_file: str | None = None  # such as {stem}.ctl

    def wants(self, relative: str) -> bool:
        return not self.pattern or _fits(relative.lower().split("/"), self.pattern.lower().split("/"))

    @property
    def reaches_subfolders(self) -> bool:
        return not self.pattern or "/" in self.pattern or self.pattern == "**"

    def is_control(self, path: str) -> bool:
        if not self.control_file:
            return False
        form = ".+".join(map(re.escape, re.split(r"\{\w+\}", self.control_file)))
        return bool(re.fullmatch(form, posixpath.basename(path), re.IGNORECASE))

    def control_of(self, path: str) -> str:
        folder, name = posixpath.split(path)
        stem = posixpath.splitext(unpacked_name(name))[0]
        return posixpath.join(folder, (self.control_file or "").format(name=name, stem=stem))


def split_pattern(files: str) -> tuple[str, str]:
    """The folder above the first `*` or `?`, and the rest."""
    if not (wildcard := re.search(r"[*?]", files)):
        return files, ""
    start = files.rfind("/", 0, wildcard.start()) + 1
    return files[:start].rstrip("/") or files[:start] or ".", files[start:].rstrip("/")


def refuse_table_log(folder: str, name: str) -> None:
    if table := _TABLE_LOGS.get(name, name.endswith(".metadata.json") and "an Iceberg"):
        raise SourceError(
            f"{folder} holds {table} table. Its files include rows that were since changed or deleted, and Hippo "
            "doesn't read its log. Export the table's current rows as plain Parquet or CSV."
        )


def _fits(parts: list[str], pattern: list[str]) -> bool:
    """`**` stands for any number of folders."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatch.fnmatchcase(parts[at], piece)}
    return len(parts) in reached
