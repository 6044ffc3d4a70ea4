"""Settings, and `contracts/qa.yaml` with a team's overrides."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hippo import contracts
from hippo.errors import ConfigError
from hippo.settings import EnvironmentSettings, Settings
from hippo.storage import Store
from qa.config_file import read_overrides
from qa.flags import Severity
from qa.kinds import KINDS

Share = Annotated[Decimal, Field(ge=0, le=1)]
Change = Annotated[Decimal, Field(ge=0)]
Factor = Annotated[Decimal, Field(gt=1)]
Count = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]
Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]

STAGES = {
    "rate_object_space": "Every provider, network and code that could have a rate",
    "int_combined_raw": "Adds the rates that payers and hospitals posted",
    "int_combined_brit": "Adds rates converted to dollars, and imputed ones",
    "int_combined_no_whisp": "Chooses one rate for each row, and scores it",
    "int_combined": "The final table",
}
CHECKPOINTS = tuple(STAGES)
SPINE, RAW, BRIT = CHECKPOINTS[:3]
SCORED = CHECKPOINTS[3:]
CLAIMS = "claims"  # the claims suite's name as a checkpoint
_PROBLEMS = {"extra_forbidden": "no such key", "missing": "it is missing"}


class QaSettings(EnvironmentSettings):
    qa_report_url: str | None = None
    qa_config: Path | None = None
    qa_memory_mb: int = Field(default=2048, ge=128)


def report_store(settings: Settings) -> Store:
    return settings.store(QaSettings.load().qa_report_url, "qa-reports")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PayerThresholds(_Part):
    """Those that can differ by payer. The defaults stand for "not set"."""

    no_rate_share: Share = Decimal(0)
    non_outlier_share: Share = Decimal(0)
    drift_share: Share = Decimal(0)
    drift_rows: Count = 0
    rate_shift_change: Change = Decimal(0)
    rate_shift_share: Share = Decimal(0)
    rate_jump_factor: Factor = Decimal(2)
    rate_jump_share: Share = Decimal(0)
    rate_creep_change: Change = Decimal(0)
    placeholder_share: Share = Decimal(0)


class Thresholds(PayerThresholds):
    non_outlier_score: int = Field(ge=2, le=5)
    fewest_rates: int = Field(ge=1)
    stage_change_share: Share
    peer_factor: Factor
    medicare_factor: Factor
    unmatched_share: Share
    drift_rise: Change
    drift_distinct_share: Share
    drift_distinct_rise: Change
    drift_distinct_count: Count


class ClaimsThresholds(_Part):
    invalid_share: Share
    conflict_share: Share
    orphan_share: Share
    out_of_scope_share: Share
    reversal_rate_rise: Share
    reversal_min_claims: int = Field(ge=1)
    price_ratio: Decimal = Field(gt=1)
    price_outlier_share: Share


class Checkpoint(_Part):
    table: str | None = Field(default=None, pattern=r"^([A-Za-z0-9_-]|\{sub_version\}|\{version\}){1,100}$")
    like: str | None = None  # the built-in checkpoint whose checks it gets
    description: str = ""
    same_rows: bool = True  # whether the table should have the rows of the stage before it
    same_rates: bool = True  # and that stage's rates
    required: bool = True  # whether the build is incomplete without it


class Rule(_Part):
    """A team's own check."""

    name: Name
    checkpoints: Names = Field(min_length=1)
    fail_when: Text
    figures: dict[Name, Text] = {}  # aggregates by name. With them, `fail_when` is a condition on a segment
    by: Names = []
    max_share: Share = Decimal(0)
    severity: Severity = "flag"
    view: Name = "claims"


class Waiver(_Part):
    flag: Text
    segment: Text | None = None
    reason: Text
    until: date
    any_size: bool = False


class Config(_Part):
    columns: dict[str, Annotated[Names, Field(min_length=1)]]
    provider_types: dict[str, Names]
    rated_columns: Names = Field(min_length=1)
    rate_columns: Names
    placeholder_rates: list[Annotated[float, Field(allow_inf_nan=False)]]
    code_lengths: dict[str, Count]
    families: dict[str, Names]
    raw_families: Names
    thresholds: Thresholds
    claims_thresholds: ClaimsThresholds
    payer_thresholds: dict[str, PayerThresholds]
    checkpoints: dict[Name, Checkpoint]
    checks: list[Rule]
    waivers: list[Waiver]
    # The roles and families whose columns the team named. Unlike the defaults, those must exist.
    own_roles: set[str]
    own_families: set[str]

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*CHECKPOINTS, *self.checkpoints]))

    @property
    def required_checkpoints(self) -> list[str]:
        return [name for name in self.checkpoint_names if self.checkpoint(name).required]

    def checkpoint(self, name: str) -> Checkpoint:
        return self.checkpoints.get(name) or Checkpoint()

    def table_pattern(self, name: str) -> str:
        return self.checkpoint(name).table or f"tmp_{name}_{{sub_version}}"

    def set_for(self, *payer_names: str | None) -> dict[str, Any]:
        """The thresholds that the team set for a payer, under its ID or its name."""
        found = (self.payer_thresholds[name] for name in payer_names if name in self.payer_thresholds and name)
        return {key: value for own in found for key, value in own.model_dump(exclude_unset=True).items()}

    def thresholds_for(self, *payer_names: str | None) -> Thresholds:
        own = self.set_for(*payer_names)
        return self.thresholds.model_copy(update=own) if own else self.thresholds


_defaults_only = ContextVar("defaults_only", default=False)


@contextmanager
def default_config() -> Iterator[None]:
    token = _defaults_only.set(True)
    try:
        yield
    finally:
        _defaults_only.reset(token)


def load_config() -> Config:
    defaults = contracts.load("qa.yaml")
    path = None if _defaults_only.get() else QaSettings.load().qa_config
    merged = dict(defaults)
    for part, override in (read_overrides(path) if path else {}).items():
        both_mappings = isinstance(override, dict) and isinstance(defaults.get(part), dict)
        merged[part] = defaults[part] | override if both_mappings else override
    for part, own in (("columns", "own_roles"), ("families", "own_families")):
        named = merged[part] if isinstance(merged[part], dict) else {}
        merged[own] = {name for name in named if named[name] != defaults[part].get(name)}
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: {_PROBLEMS.get(problem['type'], problem['msg'])}"
            for problem in error.errors()[:10]
        ]
    else:
        problems = [f"columns.{role}: no such role" for role in config.columns if role not in defaults["columns"]]
        problems += _wrong_names(config)
    if problems:
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}): {'; '.join(problems)}. See contracts/qa.yaml for the keys.")
    return config


def offered_checkpoints() -> tuple[str, ...]:
    """For forms and DAGs, which must load even with a faulty configuration. Their runs then report the fault."""
    try:
        return load_config().checkpoint_names
    except ConfigError:
        return CHECKPOINTS


def _wrong_names(config: Config) -> Iterator[str]:
    yield from (f"raw_families: no family {name}" for name in config.raw_families if name not in config.families)
    for name, checkpoint in config.checkpoints.items():
        if name in (CLAIMS, "all"):
            yield f"checkpoints: the name {name} is taken"
        elif name in CHECKPOINTS and checkpoint.like not in (None, name):
            yield f"checkpoints.{name}.like: a built-in checkpoint keeps its checks"
        elif checkpoint.like not in (None, *CHECKPOINTS):
            yield f"checkpoints.{name}.like: name one of {', '.join(CHECKPOINTS)}, or leave it out"
    if not config.required_checkpoints:
        yield "checkpoints: at least one must be required"
    flags = set(KINDS)
    for rule in config.checks:
        if rule.name in flags:
            yield f"checks: the name {rule.name} is taken"
        flags.add(rule.name)
        if rule.figures and rule.max_share:
            yield f"checks.{rule.name}: max_share is for a condition on rows, and can't go with figures"
        if taken := [name for name in rule.figures if name.startswith("baseline_") or name in rule.by]:
            yield f"checks.{rule.name}.figures: the name {taken[0]} is taken"
        unknown = set(rule.checkpoints) - {*config.checkpoint_names, CLAIMS}
        yield from (f"checks.{rule.name}: no checkpoint {name}" for name in sorted(unknown))
    yield from (f"waivers: no flag {waiver.flag}" for waiver in config.waivers if waiver.flag not in flags)
