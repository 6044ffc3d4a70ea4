"""The local stack: the private cluster, the Prefect server, and the runners, which are the services that run flows."""

import hashlib
import os
import sys
from functools import partial
from pathlib import Path

from deployments import airflow_server, prefect_server
from deployments.endpoints import LOOPBACK, USER, Endpoint
from deployments.services import SERVICES
from deployments.supervisor import Group
from hippo.db import cluster
from hippo.db.migrate import migrate
from hippo.errors import ConfigError
from hippo.settings import Settings

_RUNNER_SETTINGS = ("HIPPO_", "AWS_", "AIRFLOW_CONN_", "PREFECT_API_URL")


def up(settings: Settings) -> None:
    """Start what isn't running, and wait until all is healthy. Runners with other settings are restarted."""
    if any(endpoint.host != LOOPBACK for endpoint in _endpoints(settings)):
        raise ConfigError("`hippo up` binds loopback only. Unset HIPPO_PREFECT_HOST and HIPPO_AIRFLOW_HOST.")
    migrate(settings, convert=False)
    settings.private_folder("input")
    runners = _runners(settings)
    services = [name for name in _service_names() if name != prefect_server.SERVICE]
    with runners.locked():
        prefect_server.ensure_running(settings)
        variables = _runner_environment(settings)
        started_with, wanted = runners.folder / "fingerprint", _fingerprint(variables, services)
        if not (runners.is_running() and started_with.read_text() == wanted):
            runners.stop()
            if airflow_server.is_installed():
                Endpoint(settings, "airflow").claim_port()
            print(f"Starting {', '.join(services)}.", file=sys.stderr)
            started_with.write_text(wanted)
            runners.start(services, variables)
        for name in services:
            runners.wait_for(name, partial(SERVICES[name].is_healthy, settings))


def down(settings: Settings) -> None:
    for group in (_runners(settings), prefect_server.group(settings)):
        if group.folder.exists():
            with group.locked():
                group.stop()
    cluster.stop(settings)


def health(settings: Settings) -> dict[str, bool]:
    """Asks only the services that this home started: their ports may now be someone else's."""
    healthy = {"postgresql": cluster.is_running(settings)}
    for name in _service_names():
        group = prefect_server.group(settings) if name == prefect_server.SERVICE else _runners(settings)
        healthy[name] = group.is_running() and SERVICES[name].is_healthy(settings)
    return healthy


def links(settings: Settings) -> dict[str, str]:
    return {endpoint.name: endpoint.link for endpoint in _endpoints(settings)}


def logins(settings: Settings) -> dict[str, dict[str, str]]:
    return {
        endpoint.name: {"url": endpoint.link, "user": USER, "password": endpoint.password}
        for endpoint in _endpoints(settings)
    }


def environment(settings: Settings) -> dict[str, str]:
    """What points the `hippo`, `prefect` and `airflow` commands at this stack."""
    airflow = airflow_server.environment(settings) if airflow_server.is_installed() else {}
    return {"HIPPO_HOME": str(settings.home), **prefect_server.client_environment(settings), **airflow}


def _runners(settings: Settings) -> Group:
    return Group(settings, "runners")


def _endpoints(settings: Settings) -> list[Endpoint]:
    airflow = [Endpoint(settings, "airflow")] if airflow_server.is_installed() else []
    return [Endpoint(settings, "prefect"), *airflow]


def _service_names() -> list[str]:
    return [name for name in SERVICES if airflow_server.is_installed() or not name.startswith("airflow")]


def _runner_environment(settings: Settings) -> dict[str, str]:
    variables = prefect_server.service_environment(settings) | prefect_server.client_environment(settings)
    # The runners have a working directory of their own, where a relative path would mean something else.
    for name in ("INPUT_DIR", "RETAINED_URL", "OUTPUT_URL", "LAKE_URL", "QA_REPORT_URL", "QA_CONFIG"):
        value = os.environ.get(f"HIPPO_{name}")
        if value and "://" not in value:
            variables[f"HIPPO_{name}"] = str(Path(value).expanduser().absolute())
    return variables


def _fingerprint(variables: dict[str, str], services: list[str]) -> str:
    chosen = sorted(item for item in variables.items() if item[0].startswith(_RUNNER_SETTINGS))
    return hashlib.sha256(repr([sys.prefix, services, chosen]).encode()).hexdigest()
