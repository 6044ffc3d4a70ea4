"""For a build's DAG: start QA of a checkpoint once its validations pass, and don't wait for it."""

from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import get_current_context, task

from airflow_dags.verdicts import QA_DAG_ID
from hippo.errors import import_errors

with import_errors():
    from qa.config import offered_checkpoints
    from qa.request import QaRequest

_FROM_THE_BUILD = QaRequest.model_fields.keys() - {"checkpoint", "strict"}


def trigger_qa(validations: Any, checkpoint: str, **parameters: Any) -> TriggerDagRunOperator:
    """Add two leaf tasks after a task or task group. `parameters` override those of the build's run."""
    if checkpoint not in (known := offered_checkpoints()):
        raise ValueError(f"Unknown checkpoint {checkpoint!r}. Pass one of {', '.join(known)}.")
    conf = build_qa_conf.override(task_id=f"qa_conf_{checkpoint}")(checkpoint, parameters)
    trigger = TriggerDagRunOperator(
        task_id=f"trigger_qa_{checkpoint}",
        trigger_dag_id=QA_DAG_ID,
        # The list of runs shows this. The time makes it new for each attempt.
        trigger_run_id=checkpoint + "__{{ macros.datetime.now().strftime('%Y-%m-%dT%H:%M:%S.%f') }}",
        wait_for_completion=False,
        logical_date=None,  # a date is unique among a DAG's runs, and several builds trigger at once
        conf=conf,  # type: ignore[arg-type]
    )
    validations >> conf >> trigger
    return trigger


@task(multiple_outputs=False)
def build_qa_conf(checkpoint: str, overrides: dict[str, Any] | None = None) -> dict[str, Any]:
    context = get_current_context()
    build = {**context["params"], **(context["dag_run"].conf or {}), **(overrides or {})}
    conf = {name: value for name, value in build.items() if name in _FROM_THE_BUILD and value is not None}
    return conf | {"checkpoint": checkpoint, "build_id": conf.get("build_id") or this_run()}


def this_run() -> str:
    """An ID for the running DAG run. A run ID can be used again once its run is deleted, so it also holds the time."""
    run = get_current_context()["dag_run"]
    return f"{run.dag_id}@{run.run_after:%Y-%m-%dT%H:%M:%S.%f}"
