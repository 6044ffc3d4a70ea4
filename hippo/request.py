"""What a run is asked to do. Each field is a flag of `hippo run`, a flow parameter and a field of both forms."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hippo.errors import ConfigError
from hippo.options import Option, options_of, tidy

Kind = Literal["pharmacies", "claims", "reverts", "nadac"]
KINDS: tuple[Kind, ...] = ("pharmacies", "claims", "reverts")  # those with a default folder and a staging step
_UNDECODED = re.compile("[\ud800-\udfff]")  # how Python passes on the bytes of an argument that it can't decode


def _folders(kind: str, more: str = "") -> Option:
    return Option(f"Folders, files or s3:// prefixes of {kind}. {more}".strip(), "DIR", source=True)


class RunRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    pharmacy_dirs: Annotated[list[str], _folders("pharmacies", "Together they are one complete snapshot.")] = []
    claim_dirs: Annotated[list[str], _folders("claims")] = []
    revert_dirs: Annotated[list[str], _folders("reverts")] = []
    feeds: Annotated[list[str], Option("Feed files: the YAML of each partner to load.", "FILE", source=True)] = []
    nadac_dirs: Annotated[list[str], _folders("CMS's NADAC price lists")] = []
    sample: Annotated[bool, Option("Load the synthetic sample.", source=True)] = False
    archive: Annotated[str | None, Option("A .tar.gz that holds the three folders.", "FILE", source=True)] = None
    export: Annotated[bool, Option("Write the revision's CSV and JSON files.")] = True
    lake_only: Annotated[bool, Option("Update the lake, and skip the CSVs of the whole ledger.")] = False
    parquet: Annotated[bool, Option("Also export typed Parquet, with claim-level rows.")] = False
    accept_anomalies: Annotated[bool, Option("Publish despite a hold. The revision records this.")] = False
    replace: Annotated[list[str], Option("A file that replaces its published version, or OLD=NEW.", "PATH")] = []
    dry_run: Annotated[bool, Option("Show what the run would change, and publish nothing.")] = False
    quarantine: Annotated[bool, Option("Publish the good files, and quarantine malformed and held ones.")] = False
    reread: Annotated[bool, Option("Read the feeds' published files again, under their present definitions.")] = False
    pharmacy_files: Annotated[
        Literal["latest", "union"] | None,
        Option("When pharmacy files overlap: keep the last by name (latest), or all of them (union)."),
    ] = None

    @classmethod
    def from_form(cls, values: dict[str, Any]) -> Self:
        """The request of a trigger. One that names no source means the three folders named after the kinds."""
        try:
            request = cls(**tidy(values))
        except ValidationError as error:
            wrong = ", ".join(dict.fromkeys(str(problem["loc"][0]) for problem in error.errors()))
            raise ConfigError(f"Check {wrong} in the conf, which takes: {', '.join(cls.model_fields)}.") from None
        if request._sources():
            return request
        return request.model_copy(
            update={"pharmacy_dirs": ["pharmacies"], "claim_dirs": ["claims"], "revert_dirs": ["reverts"]}
        )

    @property
    def directories(self) -> dict[Kind, list[str]]:
        return {
            "pharmacies": self.pharmacy_dirs,
            "claims": self.claim_dirs,
            "reverts": self.revert_dirs,
            "nadac": self.nadac_dirs,
        }

    def check_source(self) -> None:
        whole = [option for option in self._sources() if not option.repeatable]
        if not self._sources() or (whole and len(self._sources()) > 1):
            lists = ", ".join(option.flag for option in OPTIONS if option.source and option.repeatable)
            raise ConfigError(f"Name one source: files ({lists}), --sample or --archive.")
        if self.lake_only and (self.parquet or not self.export):
            raise ConfigError("--lake-only goes with neither --parquet nor --no-export.")
        if self.reread and (self.replace or self.quarantine or not self.feeds):
            raise ConfigError("--reread needs --feed, and goes with neither --replace nor --quarantine.")
        for _, value in self:
            for path in value if isinstance(value, list) else [value]:
                if isinstance(path, str) and _UNDECODED.search(path):
                    raise ConfigError(
                        f"The path {path!a} is not text in this locale. Rename it, or use a UTF-8 locale."
                    )

    def _sources(self) -> list[Option]:
        return [option for option in OPTIONS if option.source and getattr(self, option.name)]


OPTIONS = options_of(RunRequest)
