"""The claims suite as an Airflow DAG, which runs after each publication without holding it up."""

import os
from typing import Any

from airflow.sdk import DAG, get_current_context, task

from airflow_dags.bridge import PUBLICATIONS, retry_args
from airflow_dags.qa_task import run_qa
from airflow_dags.verdicts import CLAIMS_QA_DAG_ID

# With a Prefect server, the publication's event already runs the suite.
_PREFECT_CHECKS = bool(os.environ.get("PREFECT_API_URL"))
_DESCRIPTION = (
    "Starts paused, because Prefect checks each revision instead. Its verdicts are on the runs of qa-claims in Prefect."
    if _PREFECT_CHECKS
    else "Check each published revision of the claims ledger."
)
_DOC = "Checks each revision that `hippo_claims_pipeline` publishes. A run's note has the verdict and the report."
if _PREFECT_CHECKS:
    _DOC += f"\n\n{_DESCRIPTION} Unpause this DAG to have each revision checked here as well."
    _DOC += f" [Open Prefect]({url}/runs)" if (url := os.environ.get("PREFECT_UI_URL")) else ""


@task
def published_revisions() -> list[int | None]:
    """One run may follow several publications. A manual run follows none, and checks the latest revision."""
    events = get_current_context()["triggering_asset_events"].get(PUBLICATIONS, [])
    updates: list[Any] = [event.extra for event in events if "revision" in event.extra]
    return sorted({number for it in updates for number in (it["revision"], *it.get("earlier_revisions", ()))}) or [None]


@task(multiple_outputs=False, max_active_tis_per_dag=2, show_return_value_in_logs=False)
def check_revision(revision: int | None) -> dict[str, Any]:
    from qa.claims.suite import run_direct

    return run_qa("flows.qa:qa_claims", run_direct, revision=revision)


with DAG(
    CLAIMS_QA_DAG_ID,
    description=_DESCRIPTION,
    doc_md=_DOC,
    schedule=[PUBLICATIONS],
    is_paused_upon_creation=_PREFECT_CHECKS,
    default_args=retry_args(),
    tags={"hippo", "qa", *(["Prefect runs this as qa-claims"] if _PREFECT_CHECKS else [])},  # shown with the name
) as dag:
    check_revision.expand(revision=published_revisions())
