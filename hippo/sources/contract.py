"""`contracts/sources.yaml`, typed."""

import fnmatch
import re
from functools import cached_property

from pydantic import BaseModel

from hippo import contracts
from hippo.request import Kind


class Source(BaseModel):
    suffixes: list[str] | None = None  # else those of every format
    aliases: dict[str, str] = {}
    fields: dict[str, str]

    @property
    def required(self) -> set[str]:
        return {field for field, type_name in self.fields.items() if not type_name.startswith("optional_")}

    @property
    def spellings(self) -> dict[str, str]:
        """Each accepted lower-case name, and the field it stands for."""
        return self.aliases | {field: field for field in self.fields}


class Limits(BaseModel):
    record_characters: int
    nesting: int
    gzip_ratio: int
    pharmacy_file_bytes: int


class ParseOptions(BaseModel):
    """How parsing differs between contracts. The defaults are contract 1's; `contracts/sources.yaml` explains each."""

    years: tuple[int, int] | None = None
    utc_suffix: bool = False
    twelve_digit_ndc: bool = False
    codes_with_point: bool = False
    joined_files: bool = False
    refuse_other_shapes: bool = False
    all_workbook_dialects: bool = False
    one_workbook_reader: bool = False
    refuse_ambiguous_files: bool = False
    named_causes: bool = False
    codes_with_zeros: bool = False
    spaced_offset: bool = False
    python_time_zones: bool = False
    partition_folders: bool = False
    zoned_days: bool = False
    netting: bool = False


class Contract(BaseModel):
    """Everything that decides which records a file gives. It is retained with each file, so keys keep their names."""

    version: int
    sources: dict[Kind, Source]
    reading: ParseOptions = ParseOptions()
    limits: Limits
    skipped_names: list[str] = []

    def skips(self, name: str) -> bool:
        """Whether a file or folder of this name is skipped."""
        return bool(self._skipped.match(name))

    def skips_file(self, path: str, size: int) -> bool:
        """Spark and Hadoop write an empty part for a partition without records."""
        parts = path.split("/")
        return any(map(self.skips, parts)) or (not size and parts[-1].startswith("part-"))

    @cached_property
    def _skipped(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self.skipped_names)) or "(?!)", re.IGNORECASE)


CONTRACT = Contract.model_validate(contracts.load("sources.yaml"))
