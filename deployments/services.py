"""The stack's services. `hippo up` and Compose both run them as `python -m deployments.services NAME`."""

import argparse
import os
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from deployments import airflow_server, prefect_server
from deployments.supervisor import hold_pid_file
from hippo.settings import Settings


class Service(NamedTuple):
    run: Callable[[Settings], None]
    is_healthy: Callable[[Settings], bool]


def _serve_deployments(settings: Settings) -> None:
    prefect_server.use_local_server(settings)
    # Prefect's runner would take /tmp/runner_storage, which only the first user who creates it can write to.
    tempfile.tempdir = os.environ["PREFECT_HOME"]
    from deployments.serve import serve_deployments

    serve_deployments(settings)


def _deployments_are_polled(settings: Settings) -> bool:
    deployment = prefect_server.read(settings, "/deployments/name/claims-pipeline/local") or {}
    polled = deployment.get("last_polled")
    return polled is not None and datetime.now(UTC) - datetime.fromisoformat(polled) < timedelta(seconds=60)


def _airflow(*command: str) -> Callable[[Settings], None]:
    return lambda settings: airflow_server.serve(settings, *command)


SERVICES = {
    prefect_server.SERVICE: Service(prefect_server.serve, prefect_server.is_healthy),
    "deployments": Service(_serve_deployments, _deployments_are_polled),
    "airflow-api": Service(_airflow("api-server"), airflow_server.api_is_healthy),
    # The log server would bind every interface. The API server reads the same folder.
    "airflow-scheduler": Service(_airflow("scheduler", "--skip-serve-logs"), airflow_server.scheduler_is_healthy),
    "airflow-dag-processor": Service(_airflow("dag-processor"), airflow_server.dag_processor_is_healthy),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SERVICES)
    parser.add_argument("--check", action="store_true", help="exit 0 if the service is healthy, else 1")
    parser.add_argument("--pid-file", type=Path, help="hold this file while running")
    arguments = parser.parse_args()
    service, settings = SERVICES[arguments.name], Settings.load()
    if arguments.check:
        raise SystemExit(0 if service.is_healthy(settings) else 1)
    if arguments.pid_file:
        hold_pid_file(arguments.pid_file)
    service.run(settings)


if __name__ == "__main__":
    main()
