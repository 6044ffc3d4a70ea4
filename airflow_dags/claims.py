"""The claims pipeline as an Airflow DAG. Each task calls the Prefect flow of its step."""

from functools import partial
from typing import Any

from airflow.sdk import DAG, chain, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from airflow_dags import bridge
from airflow_dags.verdicts import PIPELINE_DAG_ID, VERDICT_KEY, Loaded
from hippo.errors import HippoError
from hippo.figures import text_lines
from hippo.jsonable import jsonable
from hippo.once import Mark
from hippo.request import OPTIONS, RunRequest
from hippo.steps import EXPORT, FIRST, LAST, PHASES, PUBLISH, STEPS, Step

# The ledger's modules are imported in the tasks, because Airflow parses this file far more often than it runs it.


def _run(step: Step, request: RunRequest | None = None) -> Any:
    from flows.triggered import run_triggered

    flow = f"flows.claims:STEP_FLOWS.{step.name}"
    return bridge.run_flow(flow, partial(run_triggered, step), run_key=bridge.run_key(), request=request)


@task
def run_step(name: str) -> Any:
    with bridge.airflow_errors():
        request = RunRequest.from_form(dict(get_current_context()["params"])) if name == FIRST.name else None
        return _run(STEPS[name], request)


@task
def publish(name: str) -> int | None:
    from flows.outcome import published
    from hippo.ledger import announcements, runs
    from hippo.pipeline import new_revision

    with bridge.airflow_errors():
        settings, key = bridge.task_settings(), bridge.run_key()
        with runs.step(settings, key, name):
            announcements.add_channel(settings, key, "airflow")
        revision = _run(PUBLISH)
        if revision and new_revision(settings, key):  # in case the run is stopped before its last task
            _show(Loaded(*published(revision)))
        return revision


def _mark_announced(context: Any) -> None:
    """Airflow records an asset's update with the task's success, so this waits for that."""
    from hippo.ledger.announcements import mark_announced

    settings, update = bridge.task_settings(), context["outlet_events"][bridge.PUBLICATIONS].extra
    Mark(settings, "asset", bridge.run_key(context)).set()
    for revision in (*update.get("earlier_revisions", ()), update["revision"]):
        mark_announced(settings, revision, "airflow")


# Only a task that succeeds updates an asset, and the last task fails after a quarantine, which does publish.
@task(outlets=[bridge.PUBLICATIONS], on_success_callback=_mark_announced)
def export(name: str) -> str | None:
    from hippo.ledger.announcements import unannounced

    context, key = get_current_context(), bridge.run_key()
    with bridge.airflow_errors():
        path, settings = _run(EXPORT), bridge.task_settings()
        if (revision := context["ti"].xcom_pull(task_ids=PUBLISH.name)) is None:
            raise AirflowSkipException("A dry run exports nothing, and updates no asset.")
        if Mark(settings, "asset", key).is_set():
            raise AirflowSkipException(f"This run has already updated the asset with revision {revision}.")
        earlier = [it.revision for it in unannounced(settings, key, "airflow") if it.revision < revision]
    update: dict[str, Any] = {"revision": revision} | ({"earlier_revisions": earlier} if earlier else {})
    context["outlet_events"][bridge.PUBLICATIONS].extra = update
    return path


@task(trigger_rule="all_done", retries=0, multiple_outputs=False, show_return_value_in_logs=False)
def finalize(name: str) -> dict[str, Any]:
    from flows.forms import in_form_terms
    from flows.outcome import outcome_of
    from hippo.ledger.announcements import sending_alerts

    with bridge.airflow_errors():
        settings, key = bridge.task_settings(), bridge.run_key()
        try:
            with sending_alerts(bridge.notifier(get_current_context()), key):
                summary = _run(LAST)
        except HippoError as error:
            _show(Loaded(*outcome_of(settings, key, error), in_form_terms(str(error))))
            if error.summary:  # after a quarantine, or a dry run that would fail
                bridge.log(text_lines(error.summary.flat()))
            raise
    _show(Loaded(*outcome_of(settings, key, summary)))
    bridge.log(text_lines(summary.flat()))
    return jsonable(summary.flat())


def _show(loaded: Loaded) -> None:
    get_current_context()["ti"].xcom_push(VERDICT_KEY, loaded._asdict())


def _task(step: Step) -> Any:
    function: Any = {PUBLISH: publish, EXPORT: export, LAST: finalize}.get(step, run_step)
    return function.override(task_id=step.name, doc_md=step.description)(step.name)


with DAG(
    PIPELINE_DAG_ID,
    description="Publish pharmacy, claim and revert files as a revision of the ledger, and export it.",
    doc_md="Paths are relative to the input root. With no source named, the run reads pharmacies, claims and reverts.",
    schedule=None,
    is_paused_upon_creation=False,
    default_args=bridge.retry_args(),
    params=bridge.form_fields(OPTIONS),
    tags={"hippo"},
) as dag:
    phases = [[_task(step) for step in phase] for phase in PHASES]
    chain(*(tasks if len(tasks) > 1 else tasks[0] for tasks in phases))
