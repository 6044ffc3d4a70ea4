"""Where the stack's two web servers listen, and their generated passwords."""

import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import httpx
from filelock import FileLock
from pydantic import Field, SecretStr

from hippo.errors import ConfigError
from hippo.settings import EnvironmentSettings, Settings

LOOPBACK = "127.0.0.1"
USER = "admin"
_USUAL_PORTS = {"prefect": 4200, "airflow": 8080}


class StackSettings(EnvironmentSettings):
    prefect_port: int | None = Field(default=None, ge=1, le=65535)
    airflow_port: int | None = Field(default=None, ge=1, le=65535)
    # For Compose, where each service has a container of its own.
    prefect_host: str = LOOPBACK
    airflow_host: str = LOOPBACK
    prefect_database_url: SecretStr | None = None
    airflow_database_url: SecretStr | None = None


@dataclass(frozen=True)
class Endpoint:
    settings: Settings
    name: Literal["prefect", "airflow"]

    @property
    def host(self) -> str:
        return getattr(StackSettings.load(), f"{self.name}_host")

    @property
    def port(self) -> int:
        """The port on which the server was last started, else the one that it would ask for."""
        if self._port_file.exists():
            return int(self._port_file.read_text())
        return self.configured_port or _USUAL_PORTS[self.name]

    @property
    def configured_port(self) -> int | None:
        return getattr(StackSettings.load(), f"{self.name}_port")

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    @property
    def link(self) -> str:
        """For a browser on this machine, where Compose publishes the port too."""
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def password(self) -> str:
        return secret(self.settings, f"{self.name}-password")

    def client(self, path: str, **options: Any) -> httpx.Client:
        # Plain HTTP within one machine: no proxy, and no time spent on loading certificates.
        return httpx.Client(base_url=self.url + path, trust_env=False, verify=False, **options)

    def database_url(self, driver: str) -> str:
        from hippo.db import cluster

        if given := getattr(StackSettings.load(), f"{self.name}_database_url"):
            url = given.get_secret_value()
        else:
            url = cluster.ensure_running(self.settings).service_database(self.name)
        return f"postgresql+{driver}://{url.partition('://')[2]}"

    def claim_port(self) -> None:
        """Call before a start. A configured port must be free. If the default is taken, any free port is used."""
        wanted = self.configured_port or self.port
        try:
            port = _try_port(wanted)
        except OSError as error:
            if self.configured_port:
                raise ConfigError(
                    f"{self.name.title()} can't listen on port {wanted}: {error.strerror}. "
                    f"Stop what uses that port, or set HIPPO_{self.name.upper()}_PORT to another."
                ) from None
            port = _try_port(0)
        write_private(self._port_file, str(port))

    @property
    def _port_file(self) -> Path:
        return self.settings.home / "stack" / f"{self.name}.port"


def secret(settings: Settings, name: str) -> str:
    """A random value, generated once for each home."""
    path = settings.private_folder("stack") / name
    with FileLock(path.with_name("secrets.lock")):
        if not path.exists():
            write_private(path, secrets.token_urlsafe(32))
    return path.read_text()


def write_private(path: Path, text: str) -> None:
    unfinished = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    unfinished.touch(mode=0o600)
    unfinished.write_text(text, encoding="utf-8")
    unfinished.replace(path)


def _try_port(port: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((LOOPBACK, port))
        return probe.getsockname()[1]
