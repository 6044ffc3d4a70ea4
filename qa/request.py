"""What a QA run is asked to do. The CLI, the flow and the DAG all take these parameters."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from hippo.errors import ConfigError
from hippo.options import tidy
from qa.config import CHECKPOINTS, load_config

PROVIDER_TYPES = ["Hospital", "ASC", "Physician Group", "Laboratory", "Imaging", "Dialysis", "DME", "Urgent Care"]
PLACEHOLDER_VERSION = "vX_X"
NO_BASELINE = "none"
_SYNTHETIC_CATALOG = "hippo_demo."
DEMO_SCHEMA, EXAMPLE_SCHEMA = f"{_SYNTHETIC_CATALOG}demo_", f"{_SYNTHETIC_CATALOG}example_"

_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}"
_NAME_RULE = "up to 100 letters, digits, _ and -"
_PATTERNS = {
    "version": (_NAME, f"{_NAME_RULE}, such as v2_4"),
    # PostgreSQL cuts a table's name at 63 bytes, which could make two months one table.
    "sub_version": (r"[A-Za-z0-9_-]{1,36}", "up to 36 letters, digits, _ and -, such as 2026_01"),
    "schema_name": (rf"({_NAME}\.)?({_NAME})?", f"[catalog.]prefix, each {_NAME_RULE}, such as tq_dev.cld_"),
    "db_conn_name": (r"[A-Za-z0-9_.-]{1,200}", "a connection's name, never its URL, such as trino_default"),
}


class QaRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    checkpoint: str = Field(
        default=CHECKPOINTS[0],
        description=f"Which checkpoint to run: {', '.join(CHECKPOINTS)}, one of your own, or all.",
    )
    version: str = Field(
        default=PLACEHOLDER_VERSION, description="CLD version suffix, such as v2_4. Replace the placeholder."
    )
    sub_version: str = Field(default="2026_01", description="Month suffix of the table names.")
    schema_name: str = Field(
        default="tq_dev.internal_dev_csong_cld_",
        description="The schema's name without the version at its end. Empty if it is only the version.",
    )
    db_conn_name: str = Field(default="trino_default", description="Name of a Trino or PostgreSQL connection.")
    provider_types: list[str] = Field(default=PROVIDER_TYPES, description="The provider types that were built.")
    filter_payer_ids: list[str] = Field(default=[], description="The payers that were built. Empty for all.")
    parquet_dir: str | None = Field(
        default=None, description="Read Parquet in this folder, relative to the input root, instead of the connection."
    )
    build_id: str | None = Field(default=None, max_length=500, description="The same for all checkpoints of a build.")
    baseline: str | None = Field(
        default=None,
        description="ID of the build to compare with, or none for a first build. Default: the latest good one.",
    )
    strict: bool = Field(default=False, description="Fail the run on a flag.")

    @classmethod
    def parse(cls, **parameters: Any) -> Self:
        """A parameter that is None or blank takes its default, unless that would check another table than was meant.

        So an emptied `schema_name` is no prefix, and an emptied `sub_version` is refused.
        """
        given = tidy(parameters)
        emptied = {name: "" for name in ("schema_name", "sub_version") if name in parameters and name not in given}
        try:
            request = cls.model_validate(given | emptied)
        except ValidationError as error:
            problems = (f"{problem['loc'][0]}: {problem['msg']}." for problem in error.errors())
            raise ConfigError(" ".join(problems)) from None
        if request.checkpoint not in (*(known := load_config().checkpoint_names), "all"):
            raise ConfigError(f"Unknown checkpoint. Pass one of {', '.join(known)}, or all.")
        if request.version == PLACEHOLDER_VERSION:
            raise ConfigError(
                f"{PLACEHOLDER_VERSION} is a placeholder, so nothing was checked. Pass --version, such as v2_4."
            )
        for name, (pattern, rule) in _PATTERNS.items():
            if not re.fullmatch(pattern, getattr(request, name)):
                raise ConfigError(f"{name} must be {rule}.")
        return request

    @field_validator("provider_types")
    @classmethod
    def _in_usual_order(cls, types: list[str]) -> list[str]:
        known = [name for name in PROVIDER_TYPES if name in types or not types]
        return known + sorted(set(types) - set(known))

    @field_validator("filter_payer_ids")
    @classmethod
    def _sorted(cls, payers: list[str]) -> list[str]:
        return sorted(set(payers))

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return tuple(load_config().required_checkpoints) if self.checkpoint == "all" else (self.checkpoint,)

    @property
    def starts_build(self) -> bool:
        """Without a build ID, the first checkpoint starts a build and the others join one."""
        return not self.build_id and self.checkpoint in (CHECKPOINTS[0], "all")

    def table_name(self, checkpoint: str) -> str:
        return load_config().table_pattern(checkpoint).format(version=self.version, sub_version=self.sub_version)


def is_synthetic(schema_name: str) -> bool:
    return schema_name.startswith(_SYNTHETIC_CATALOG)
