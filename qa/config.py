"""Settings, and the column names and thresholds of `contracts/qa.yaml` with a team's overrides."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hippo import contracts
from hippo.errors import ConfigError, file_errors
from hippo.settings import EnvironmentSettings, Settings
from hippo.storage import Store
from qa.flags import BUILT_IN, Severity
from qa.request import CHECKPOINTS

Share = Annotated[Decimal, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]
Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]

CLAIMS = "claims"  # the claims suite's name as a checkpoint


class QaSettings(EnvironmentSettings):
    qa_report_url: str | None = None
    qa_config: Path | None = None
    qa_memory_mb: int = Field(default=2048, ge=128)


def report_store(settings: Settings) -> Store:
    return settings.store(QaSettings.load().qa_report_url, "qa-reports")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Thresholds(_Part):
    no_rate_share: Share
    non_outlier_share: Share
    drift_share: Share
    drift_rows: Count
    drift_distinct_share: Share


class ClaimsThresholds(_Part):
    invalid_share: Share
    conflict_share: Share
    orphan_share: Share
    out_of_scope_share: Share
    reversal_rate_rise: Share
    reversal_min_claims: int = Field(ge=1)
    price_ratio: Decimal = Field(gt=1)
    price_outlier_share: Share


class Rule(_Part):
    """A team's own check."""

    name: Name
    checkpoints: Names = Field(min_length=1)
    fail_when: Text
    by: Names = []
    max_share: Share = Decimal(0)
    severity: Severity = "flag"
    view: Name = "claims"


class Waiver(_Part):
    flag: Text
    segment: Text | None = None
    reason: Text
    until: date


class Config(_Part):
    columns: dict[str, str]
    rated_columns: list[str] = Field(min_length=1)
    families: dict[str, list[str]]
    raw_families: list[str]
    thresholds: Thresholds
    claims_thresholds: ClaimsThresholds
    checks: list[Rule] = []
    waivers: list[Waiver] = []


def load_config() -> Config:
    defaults = contracts.load("qa.yaml")
    path = QaSettings.load().qa_config
    merged = dict(defaults)
    for part, override in (_read_overrides(path) if path else {}).items():
        both_mappings = isinstance(override, dict) and isinstance(defaults.get(part), dict)
        merged[part] = defaults[part] | override if both_mappings else override
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
    else:
        problems = [f"columns.{role}: no such role" for role in config.columns if role not in defaults["columns"]]
        problems += [f"raw_families: no family {name}" for name in config.raw_families if name not in config.families]
        names = [rule.name for rule in config.checks]
        problems += [f"checks: {name} is taken" for name in names if name in BUILT_IN or names.count(name) > 1]
        known = (*CHECKPOINTS, CLAIMS)
        problems += [
            f"checks: no checkpoint {at}" for rule in config.checks for at in rule.checkpoints if at not in known
        ]
        problems += [f"waivers: no flag {each.flag}" for each in config.waivers if each.flag not in {*BUILT_IN, *names}]
    if problems:
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}): {'; '.join(problems)}. It has the shape of contracts/qa.yaml.")
    return config


def _read_overrides(path: Path) -> dict[str, Any]:
    path = path.expanduser()
    if not path.is_file():
        raise ConfigError(f"HIPPO_QA_CONFIG names {path}, which isn't a file.")
    try:
        with file_errors(), path.open("rb") as stream:
            overrides = yaml.safe_load(stream) or {}
    except yaml.YAMLError as error:
        raise ConfigError(f"HIPPO_QA_CONFIG isn't valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(overrides, dict):
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}) must hold a mapping, such as `thresholds: {{drift_rows: 500}}`.")
    return overrides
