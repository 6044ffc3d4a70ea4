"""Settings, from `HIPPO_*` environment variables."""

import getpass
import os
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hippo.errors import ConfigError
from hippo.storage import Store, open_store


def default_home() -> Path:
    # PostgreSQL can't run as root, and the user it runs as can't reach through root's private home.
    return Path("/var/lib/hippo") if os.geteuid() == 0 else platformdirs.user_data_path("hippo")


def make_passable_folder(path: Path) -> None:
    """Whatever the umask, others may pass through each new folder, as root's cluster must, but not list it."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o711)


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HIPPO_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            problems = (f"HIPPO_{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
            raise ConfigError(" ".join(problems)) from None


class Settings(EnvironmentSettings):
    home: Path = Field(default_factory=default_home)
    database_url: SecretStr | None = None
    migration_url: SecretStr | None = None
    reader_url: SecretStr | None = None
    input_dir: str | None = None
    retained_url: str | None = None
    output_url: str | None = None
    lake_url: str | None = None
    iceberg_catalog: str | None = None
    iceberg_namespace: str = "hippo"
    workers: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 8), ge=1)
    actor: str | None = None
    ledger_name: str | None = None
    notify_urls: SecretStr | None = None
    keep_exports: int | None = Field(default=None, ge=1)
    lock_timeout_seconds: int = Field(default=1800, ge=1)
    # Keyword arguments for boto3's S3 client. Flows fill them from a block, and add `session` and `assume_role`.
    s3_options: dict[str, Any] = Field(default_factory=dict, repr=False)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def has_reader(self) -> bool:
        return bool(self.reader_url or not self.database_url)

    @property
    def actor_name(self) -> str:
        try:
            return self.actor or getpass.getuser()
        except (KeyError, OSError):  # a container may run under an ID that has no account
            return f"uid {os.getuid()}"

    def confined(self) -> Self:
        """These settings for a remote trigger, which may never name a path outside the input root."""
        return self.model_copy(update={"input_dir": self.input_dir or str(self.home / "input")})

    def private_folder(self, name: str) -> Path:
        """A folder under the home that only this user can enter."""
        make_passable_folder(self.home)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name

    def store(self, url: str | None, default_folder: str) -> Store:
        return open_store(url or str(self.private_folder(default_folder)), self.s3_options)

    def retained_store(self) -> Store:
        return self.store(self.retained_url, "retained")

    def output_store(self) -> Store:
        return self.store(self.output_url, "output")

    def lake_store(self) -> Store:
        lake, output = self.store(self.lake_url, "lake"), self.output_store()
        if f"{lake.url('').rstrip('/')}/".startswith(f"{output.url('').rstrip('/')}/"):
            raise ConfigError(
                f"The lake, {lake.url('')}, lies within the exports' folder. It holds single claims, so set "
                "HIPPO_LAKE_URL to a place that fewer people can read."
            )
        return lake
