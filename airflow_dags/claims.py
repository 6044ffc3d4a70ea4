"""The claims pipeline as an Airflow DAG. Each task calls the Prefect flow of its step."""

from collections.abc import Callable
from typing import Any

from airflow.sdk import DAG, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException
from pydantic import ValidationError

from airflow_dags.bridge import PUBLICATIONS, retry_args, run_flow
from flows.parameters import DESCRIPTIONS
from hippo.jsonable import jsonable
from hippo.request import KINDS, Kind, RunRequest

_NAMES = {"type": ["array", "null"], "items": {"type": "string"}}  # without null, the form demands a value
_SWITCH = {"type": "boolean"}
_SCHEMAS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["pharmacy_dirs", "claim_dirs", "revert_dirs", "replace"], _NAMES),
    **dict.fromkeys(["sample", "export", "parquet", "accept_anomalies"], _SWITCH),
    "archive": {"type": ["string", "null"]},
    "pharmacy_files": {"type": ["string", "null"], "enum": [None, "latest", "union"]},
}


def _step(name: str, **parameters: Any) -> Any:
    from hippo import pipeline

    step: Callable[..., Any] = getattr(pipeline, name)
    return run_flow(f"flows.claims:{name}", step, run_key=_run_key(), **parameters)


def _run_key() -> str:
    """A run ID that a person chose may be used again once its run is deleted, so the key also holds the time."""
    run = get_current_context()["dag_run"]
    time = run.run_after.isoformat()
    return run.run_id if time in run.run_id else f"{run.run_id}__{time}"


@task
def freeze_manifest(params: dict[str, Any] | None = None) -> int:
    given = {name: value for name, value in (params or {}).items() if value is not None}
    try:
        request = RunRequest(**given).with_default_directories()
    except ValidationError as error:
        wrong = ", ".join(str(problem["loc"][0]) for problem in error.errors())
        raise AirflowFailException(f"Check {wrong} in the conf, which takes: {', '.join(DESCRIPTIONS)}.") from None
    return _step("freeze_manifest", request=request)


@task
def stage_source(kind: Kind) -> int:
    return _step("stage_source", kind=kind)


@task
def reconcile_validate_publish() -> int:
    return _step("reconcile_validate_publish")


@task
def export_metrics() -> str | None:
    return _step("export_metrics")


@task(trigger_rule="all_done", retries=0, outlets=[PUBLICATIONS], multiple_outputs=False)
def finalize_run() -> dict[str, Any]:
    summary = _step("finalize_run")
    get_current_context()["outlet_events"][PUBLICATIONS].extra = {"revision": summary.revision}
    return jsonable(summary.flat())


with DAG(
    "hippo_claims_pipeline",
    description="Publish pharmacy, claim and revert files as a revision of the ledger, and export it.",
    schedule=None,
    is_paused_upon_creation=False,
    default_args=retry_args(),
    params={name: Param(default, DESCRIPTIONS[name], **_SCHEMAS[name]) for name, default in RunRequest()},
    tags={"hippo"},
) as dag:
    stages = [stage_source.override(task_id=f"stage_{kind}")(kind) for kind in KINDS]
    freeze_manifest() >> stages >> reconcile_validate_publish() >> export_metrics() >> finalize_run()
