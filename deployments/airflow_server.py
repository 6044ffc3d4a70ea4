"""The local Airflow: its settings, its start and its REST API."""

import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import httpx
from filelock import FileLock

from deployments import prefect_server
from deployments.endpoints import USER, Endpoint, secret, write_private
from hippo.installation import ROOT
from hippo.settings import Settings

CLAIMS_DAG = "hippo_claims_pipeline"
_AIRFLOW = [sys.executable, "-m", "airflow"]


def is_installed() -> bool:
    return importlib.util.find_spec("airflow") is not None


def environment(settings: Settings) -> dict[str, str]:
    endpoint, home = Endpoint(settings, "airflow"), settings.private_folder("airflow")
    return {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONFIG": str(home / "airflow.cfg"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": endpoint.database_url("psycopg2"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "airflow_dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{endpoint.url}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        "AIRFLOW__CORE__FERNET_KEY": secret(settings, "airflow-fernet-key") + "=",
        "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "30",  # a busy laptop can take longer than the usual 5 s
        "AIRFLOW__API__HOST": endpoint.host,
        "AIRFLOW__API__BASE_URL": endpoint.link,  # for the links in notifications
        "AIRFLOW__API__PORT": str(endpoint.port),
        "AIRFLOW__API__SECRET_KEY": secret(settings, "airflow-secret-key"),
        "AIRFLOW__API_AUTH__JWT_SECRET": secret(settings, "airflow-jwt-secret") * 2,  # HS512 asks for 64 bytes
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(home / "bundles"),  # not a /tmp shared with other users
        # The DAGs come with the package, so they change only with it.
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",
    }


def serve(settings: Settings, *command: str) -> NoReturn:
    prefect_server.use_local_server(settings)
    os.environ.update(environment(settings))
    home = settings.private_folder("airflow")
    with FileLock(home / "prepare.lock"):
        # If Airflow generated the password, it would log it and store it world-readable.
        write_private(home / "passwords.json", json.dumps({USER: Endpoint(settings, "airflow").password}))
        migrated = home / f"migrated-to-{importlib.metadata.version('apache-airflow-core')}"
        if not migrated.exists():
            subprocess.run([*_AIRFLOW, "db", "migrate"], check=True)
            migrated.touch()
    os.execv(sys.executable, [*_AIRFLOW, *command])


@contextmanager
def api(settings: Settings) -> Iterator[httpx.Client]:
    """A client that is logged in."""
    endpoint = Endpoint(settings, "airflow")
    with endpoint.client("/api/v2", timeout=30) as client:
        login = client.post(f"{endpoint.url}/auth/token", json={"username": USER, "password": endpoint.password})
        client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
        yield client


def api_is_healthy(settings: Settings) -> bool:
    return _reports_healthy(settings, "metadatabase")


def scheduler_is_healthy(settings: Settings) -> bool:
    return _reports_healthy(settings, "scheduler")


def dag_processor_is_healthy(settings: Settings) -> bool:
    dag_is_loaded = _read(settings, f"/dags/{CLAIMS_DAG}").get("is_stale") is False
    return dag_is_loaded and _reports_healthy(settings, "dag_processor")


def _reports_healthy(settings: Settings, component: str) -> bool:
    return _read(settings, "/monitor/health").get(component, {}).get("status") == "healthy"


def _read(settings: Settings, path: str) -> dict[str, Any]:
    with suppress(httpx.HTTPError), api(settings) as client:
        return client.get(path).raise_for_status().json()
    return {}
