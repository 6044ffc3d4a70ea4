"""What a run is asked to do."""

import re
from itertools import chain
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hippo.errors import ConfigError

Kind = Literal["pharmacies", "claims", "reverts"]
KINDS: tuple[Kind, ...] = ("pharmacies", "claims", "reverts")
_UNDECODED = re.compile("[\ud800-\udfff]")  # how Python passes on the bytes of an argument that it can't decode


class RunRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    pharmacy_dirs: list[str] = []
    claim_dirs: list[str] = []
    revert_dirs: list[str] = []
    sample: bool = False
    archive: str | None = None
    export: bool = True
    parquet: bool = False
    accept_anomalies: bool = False
    replace: list[str] = []
    pharmacy_files: Literal["latest", "union"] | None = None

    @property
    def directories(self) -> dict[Kind, list[str]]:
        return {"pharmacies": self.pharmacy_dirs, "claims": self.claim_dirs, "reverts": self.revert_dirs}

    def check_source(self) -> None:
        if self.sample + bool(self.archive) + any(self.directories.values()) != 1:
            raise ConfigError(
                "Name one source: directories (--pharmacy-dir, --claim-dir, --revert-dir), --sample or --archive."
            )
        for path in chain(*self.directories.values(), self.replace, [self.archive or ""]):
            if _UNDECODED.search(path):
                raise ConfigError(f"The path {path!a} is not text in this locale. Rename it, or use a UTF-8 locale.")

    def with_default_directories(self) -> "RunRequest":
        """A trigger that names no source means the three folders named after the kinds."""
        if self.sample or self.archive or any(self.directories.values()):
            return self
        return self.model_copy(
            update={"pharmacy_dirs": ["pharmacies"], "claim_dirs": ["claims"], "revert_dirs": ["reverts"]}
        )
