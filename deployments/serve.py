"""The `local` deployments. They name their flows by module, so they work from an installed wheel."""

from typing import Any

from prefect import Flow, serve
from prefect.events import DeploymentEventTrigger
from prefect.types.entrypoint import EntrypointType

from flows.claims import claims_pipeline
from flows.events import PUBLISHED
from flows.qa import qa_checkpoint, qa_claims


def serve_deployments() -> None:
    on_publication = DeploymentEventTrigger(
        name="Check each new revision", expect={PUBLISHED}, parameters={"revision": "{{ event.payload.revision }}"}
    )
    serve(
        _local(claims_pipeline),
        _local(qa_checkpoint),
        _local(qa_claims, triggers=[on_publication]),
        limit=4,
        query_seconds=2,
        pause_on_shutdown=False,
        print_starting_message=False,
    )


def _local(flow: Flow, **options: Any) -> Any:
    return flow.to_deployment("local", entrypoint_type=EntrypointType.MODULE_PATH, **options)
