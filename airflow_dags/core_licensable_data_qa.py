"""QA of one checkpoint of a CLD build, as an Airflow DAG. Gates leave only the active checkpoint's checks to run."""

from typing import Any

from airflow.sdk import DAG, Param, get_current_context, task

from airflow_dags.bridge import airflow_errors, retry_args, run_flow
from airflow_dags.qa_connection import airflow_connection
from airflow_dags.qa_trigger import QA_DAG_ID, this_run
from qa.config import CHECKPOINTS
from qa.connections import connections_from
from qa.request import QaRequest

# Loose, so that a wrong value fails this DAG's run with our message, and not the build's trigger task.
_TEXT, _LIST = ["string", "integer", "null"], ["array", "null"]
_TYPES = {"provider_types": _LIST, "filter_payer_ids": _LIST, "strict": "boolean"}


def _request() -> QaRequest:
    with airflow_errors():
        return QaRequest.parse(**get_current_context()["params"])


@task.short_circuit(ignore_downstream_trigger_rules=False)
def gate(checkpoint: str) -> bool:
    return checkpoint in _request().checkpoints


@task(multiple_outputs=False)
def check(checkpoint: str) -> dict[str, Any]:
    from qa.run import run_direct

    request = _request()
    parameters = request.model_dump() | {"checkpoint": checkpoint}
    if request.starts_build:
        # So that a retry, and the other four checks of `all`, find the same build.
        parameters["build_id"] = this_run()
    with connections_from(airflow_connection):
        outcome = run_flow("flows.qa:qa_checkpoint", run_direct, **parameters)
    return outcome.flat()


@task(trigger_rule="none_failed_min_one_success", retries=0, multiple_outputs=False)
def report(summaries: list[dict[str, Any] | None]) -> dict[str, str]:
    """Log each verdict with its flags, and return where the reports are."""
    finished = [summary for summary in summaries if summary]
    for summary in finished:
        print(f"{summary['checkpoint']}: {summary['status']}. Report: {summary['report_path']}")
        for flag in summary["flags"]:
            print(f"  {flag['code']}: {flag['message']!r}")
    return {summary["checkpoint"]: summary["report_path"] for summary in finished}


with DAG(
    QA_DAG_ID,
    description="Check one table of a CLD build, beside the build, and write its report.",
    schedule=None,
    is_paused_upon_creation=False,
    default_args=retry_args(),
    params={
        name: Param(field.default, field.description, type=_TYPES.get(name, _TEXT))
        for name, field in QaRequest.model_fields.items()
    },
    tags={"hippo", "qa"},
) as dag:
    checks = [check.override(task_id=f"check_{name}")(name) for name in CHECKPOINTS]
    for name, checked in zip(CHECKPOINTS, checks, strict=True):
        gate.override(task_id=f"gate_{name}")(name) >> checked
    report(checks)  # type: ignore[arg-type]
