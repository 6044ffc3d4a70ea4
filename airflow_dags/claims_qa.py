"""The claims suite as an Airflow DAG, which runs after each publication without holding it up."""

import os
from typing import Any

from airflow.sdk import DAG, get_current_context, task

from airflow_dags.bridge import PUBLICATIONS, retry_args
from airflow_dags.qa_task import run_qa


@task
def published_revisions() -> list[int | None]:
    """One run may answer several publications. A manual run answers none, and checks the latest revision."""
    events = get_current_context()["triggering_asset_events"].get(PUBLICATIONS, [])
    revisions: set[Any] = {event.extra["revision"] for event in events if "revision" in event.extra}
    return sorted(revisions) or [None]


@task(multiple_outputs=False, max_active_tis_per_dag=2, show_return_value_in_logs=False)
def check_revision(revision: int | None) -> dict[str, Any]:
    from qa.claims.suite import run_direct

    return run_qa("flows.qa:qa_claims", run_direct, revision=revision)


with DAG(
    "hippo_claims_qa",
    description="Check each published revision of the claims ledger.",
    schedule=[PUBLICATIONS],
    # With a Prefect server, the publication's event already runs the suite.
    is_paused_upon_creation=bool(os.environ.get("PREFECT_API_URL")),
    default_args=retry_args(),
    tags={"hippo", "qa"},
) as dag:
    check_revision.expand(revision=published_revisions())
