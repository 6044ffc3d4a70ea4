"""QA of one checkpoint of a CLD build, as an Airflow DAG. Gates leave only the active checkpoint's checks to run."""

import logging
from typing import Any

from airflow.sdk import DAG, Param, get_current_context, task

from airflow_dags.bridge import airflow_errors, retry_args
from airflow_dags.qa_task import log_verdict, run_qa
from airflow_dags.verdicts import QA_DAG_ID
from hippo.errors import import_errors

with import_errors():
    from airflow_dags.qa_connection import airflow_connection
    from airflow_dags.qa_trigger import this_run
    from qa.config import offered_checkpoints
    from qa.connections import connections_from
    from qa.request import QaRequest

_log = logging.getLogger("airflow.task")
_CHECKPOINTS = offered_checkpoints()
# Loose, so that a wrong value fails this DAG's run with our message, and not the build's trigger task.
_TEXT: dict[str, Any] = {"type": ["string", "integer", "null"]}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "checkpoint": {"type": "string", "enum": [*_CHECKPOINTS, "all"]},
    **{name: {"type": ["array", "null"]} for name in ("provider_types", "filter_payer_ids")},
    "strict": {"type": "boolean"},
}


def _request() -> QaRequest:
    with airflow_errors():
        return QaRequest.parse(**get_current_context()["params"])


@task.short_circuit(ignore_downstream_trigger_rules=False)
def gate(checkpoint: str) -> bool:
    return checkpoint in _request().checkpoints


@task(multiple_outputs=False, show_return_value_in_logs=False)
def check(checkpoint: str) -> dict[str, Any]:
    from qa.run import run_direct

    request = _request()
    parameters = request.model_dump() | {"checkpoint": checkpoint}
    if request.starts_build:
        # So that a retry, and the other checks of `all`, find the same build.
        parameters["build_id"] = this_run()
    with connections_from(airflow_connection):
        return run_qa("flows.qa:qa_checkpoint", run_direct, **parameters)


@task(trigger_rule="none_failed_min_one_success", retries=0, multiple_outputs=False, show_return_value_in_logs=False)
def report(summaries: list[dict[str, Any] | None]) -> dict[str, str]:
    """Log the build's verdict so far and each checkpoint's status, and return where the reports are."""
    finished = [summary for summary in summaries if summary]
    log_verdict(min(reversed(finished), key=lambda summary: len(summary["missing_checkpoints"])))
    for summary in finished:
        _log.info("%s: %s. Report: %s", summary["checkpoint"], summary["status"], summary["report_path"])
    return {summary["checkpoint"]: summary["report_path"] for summary in finished}


with DAG(
    QA_DAG_ID,
    description="Check one table of a CLD build, beside the build, and write its report.",
    schedule=None,
    is_paused_upon_creation=False,
    default_args=retry_args(),
    params={
        name: Param(field.default, field.description, **_SCHEMAS.get(name, _TEXT))
        for name, field in QaRequest.model_fields.items()
    },
    tags={"hippo", "qa"},
) as dag:
    checks = [check.override(task_id=f"check_{name}")(name) for name in _CHECKPOINTS]
    for name, checked in zip(_CHECKPOINTS, checks, strict=True):
        gate.override(task_id=f"gate_{name}")(name) >> checked
    report(checks)  # type: ignore[arg-type]
