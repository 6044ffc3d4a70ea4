"""`contracts/sources.yaml`, typed."""

from pydantic import BaseModel

from hippo import contracts
from hippo.request import Kind


class Source(BaseModel):
    suffixes: list[str]
    aliases: dict[str, str] = {}
    fields: dict[str, str]

    @property
    def spellings(self) -> dict[str, str]:
        """Each accepted lower-case name, and the field it stands for."""
        return self.aliases | {field: field for field in self.fields}


class Limits(BaseModel):
    record_characters: int
    nesting: int
    gzip_ratio: int
    pharmacy_file_bytes: int


class Reading(BaseModel):
    """What later contracts changed. The defaults are contract 1's, and `contracts/sources.yaml` explains each."""

    years: tuple[int, int] | None = None
    utc_suffix: bool = False
    twelve_digit_ndc: bool = False
    codes_with_point: bool = False
    joined_files: bool = False
    refuse_other_shapes: bool = False
    all_workbook_dialects: bool = False


class Contract(BaseModel):
    """All that decides which records a file's bytes give."""

    version: int
    sources: dict[Kind, Source]
    reading: Reading = Reading()
    limits: Limits


class SourcesContract(Contract):
    skipped_names: list[str]


CONTRACT = SourcesContract.model_validate(contracts.load("sources.yaml"))
