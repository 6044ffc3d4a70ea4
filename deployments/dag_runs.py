"""Trigger a DAG on the stack's Airflow, and follow the run to its end."""

import time
from typing import Any

import httpx

from deployments import airflow_server
from deployments.endpoints import Endpoint
from hippo.errors import ConfigError, TransientError
from hippo.settings import Settings


def run_dag(settings: Settings, dag_id: str, conf: dict[str, Any]) -> dict[str, Any]:
    if not airflow_server.is_installed():
        raise ConfigError("Airflow isn't installed. Install Hippo with its `airflow` extra, or use `hippo run`.")
    try:
        with airflow_server.api(settings) as client:
            run_id = _trigger(client, dag_id, conf)
            path = f"/dags/{dag_id}/dagRuns/{run_id}"
            while (state := _get(client, path)["state"]) not in ("success", "failed"):
                time.sleep(1)
            tasks = _get(client, f"{path}/taskInstances?order_by=start_date")["task_instances"]
            failure = _failure(client, path, tasks) if state == "failed" else {}
    except httpx.HTTPError as error:
        raise TransientError(
            f"Airflow doesn't answer ({type(error).__name__}). Start it with `hippo up`, then try again."
        ) from None
    return {
        "dag_id": dag_id,
        "run_id": run_id,
        "state": state,
        "link": f"{Endpoint(settings, 'airflow').link}/dags/{dag_id}/runs/{run_id}",
        "tasks": {task["task_id"]: {"state": task["state"], "tries": task["try_number"]} for task in tasks},
        **failure,
    }


def _trigger(client: httpx.Client, dag_id: str, conf: dict[str, Any]) -> str:
    dag = client.get(f"/dags/{dag_id}")
    if dag.status_code == httpx.codes.NOT_FOUND or dag.raise_for_status().json()["is_paused"]:
        raise ConfigError(f"Airflow has no active DAG named {dag_id}. Check the name, or unpause it.")
    created = client.post(f"/dags/{dag_id}/dagRuns", json={"logical_date": None, "conf": conf})
    if created.is_client_error:
        raise ConfigError(f"Airflow refused the run: {str(created.json()['detail']).splitlines()[0]}")
    return created.raise_for_status().json()["dag_run_id"]


def _failure(client: httpx.Client, path: str, tasks: list[dict[str, Any]]) -> dict[str, Any]:
    """What the first task to fail raised, from its log."""
    for task in (task for task in tasks if task["state"] == "failed"):
        for line in _get(client, f"{path}/taskInstances/{task['task_id']}/logs/{task['try_number']}")["content"]:
            if line["event"] == "Task failed with exception":
                raised = line["error_detail"][0]
                error = f"{task['task_id']} failed: {raised['exc_value']}"
                return {"error": error, "transient": raised["exc_type"] == TransientError.__name__}
    return {"error": "The run was killed or marked as failed. See its page in Airflow.", "transient": True}


def _get(client: httpx.Client, path: str) -> dict[str, Any]:
    return client.get(path).raise_for_status().json()
