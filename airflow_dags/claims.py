"""The claims pipeline as an Airflow DAG. Each task calls the Prefect flow of its step."""

from functools import partial
from typing import Any

from airflow.sdk import DAG, chain, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from airflow_dags.bridge import PUBLICATIONS, airflow_errors, form_fields, log, retry_args, run_flow, run_key
from hippo.figures import text_lines
from hippo.jsonable import jsonable
from hippo.once import Mark
from hippo.request import OPTIONS, RunRequest
from hippo.settings import Settings
from hippo.steps import FIRST, LAST, PHASES, STEPS, Step

PUBLISH, EXPORT = STEPS["reconcile_validate_publish"], STEPS["export_metrics"]


def _run(step: Step, request: RunRequest | None = None) -> Any:
    from flows.triggered import run_triggered

    flow = f"flows.claims:STEP_FLOWS.{step.name}"
    return run_flow(flow, partial(run_triggered, step), run_key=run_key(), request=request)


@task
def run_step(name: str) -> Any:
    with airflow_errors():
        request = RunRequest.from_form(dict(get_current_context()["params"])) if name == FIRST.name else None
    return _run(STEPS[name], request)


# Only a task that succeeds updates an asset, and the finalizer fails after a quarantine, which does publish.
@task(outlets=[PUBLICATIONS])
def export(name: str) -> str | None:
    path = _run(STEPS[name])
    context = get_current_context()
    if (revision := context["ti"].xcom_pull(task_ids=PUBLISH.name)) is None:
        raise AirflowSkipException("A dry run exports nothing, and updates no asset.")
    if not Mark(Settings.load(), "asset", run_key()).set():
        raise AirflowSkipException(f"This run has already updated the asset with revision {revision}.")
    context["outlet_events"][PUBLICATIONS].extra = {"revision": revision}
    return path


@task(trigger_rule="all_done", retries=0, multiple_outputs=False, show_return_value_in_logs=False)
def finalize(name: str) -> dict[str, Any]:
    try:
        summary = _run(STEPS[name])
    except AirflowFailException as failure:
        if shown := getattr(failure.__context__, "summary", None):  # a quarantine, or a dry run that would fail
            log(text_lines(shown.flat()))
        raise
    log(text_lines(summary.flat()))
    return jsonable(summary.flat())


def _task(step: Step) -> Any:
    function: Any = {EXPORT: export, LAST: finalize}.get(step, run_step)
    return function.override(task_id=step.name, doc_md=step.description)(step.name)


with DAG(
    "hippo_claims_pipeline",
    description="Publish pharmacy, claim and revert files as a revision of the ledger, and export it.",
    doc_md="Paths are relative to the input root. With no source named, the run reads pharmacies, claims and reverts.",
    schedule=None,
    is_paused_upon_creation=False,
    default_args=retry_args(),
    params=form_fields(OPTIONS),
    tags={"hippo"},
) as dag:
    phases = [[_task(step) for step in phase] for phase in PHASES]
    chain(*(tasks if len(tasks) > 1 else tasks[0] for tasks in phases))
