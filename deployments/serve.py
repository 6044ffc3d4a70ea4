"""The `local` deployments. They name their flows by module, so they work from an installed wheel."""

from contextlib import suppress
from typing import Any

from prefect import Flow, get_client, serve
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.events import DeploymentEventTrigger
from prefect.types.entrypoint import EntrypointType

from flows.blocks import flow_settings
from flows.claims import claims_pipeline
from flows.crashes import close_dead_runs, close_run
from flows.events import LEDGER_LABEL, PUBLISHED
from flows.qa import qa_checkpoint, qa_claims
from hippo.errors import ConfigError
from hippo.ledger_name import ledger_name
from hippo.settings import Settings

_CHECK_EACH_REVISION = "Check each new revision"
# A restart updates only these, and keeps the schedules, default parameters, tags, limits and pause that a user set.
_SET_BY_HIPPO = {"name", "flow_name", "entrypoint", "version", "triggers"}


def serve_deployments(settings: Settings) -> None:
    close_dead_runs(settings)
    _close_runs_that_never_started(settings)
    serve(
        _local(claims_pipeline),
        _local(qa_checkpoint),
        _local(qa_claims, triggers=[_on_publication()]),
        limit=4,
        query_seconds=2,
        pause_on_shutdown=False,
        print_starting_message=False,
    )


def _close_runs_that_never_started(settings: Settings) -> None:
    """The last runner had taken these when it stopped, and no other would."""
    local: Any = {"any_": ["local"]}
    flows: Any = {"any_": [flow.name for flow in (claims_pipeline, qa_checkpoint, qa_claims)]}
    pending: Any = {"type": {"any_": ["PENDING"]}}
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_filter=FlowFilter(name=flows),
            deployment_filter=DeploymentFilter(name=local),
            flow_run_filter=FlowRunFilter(state=pending),
        )
    for run in runs:
        close_run(settings, run, "message and event")


def _local(flow: Flow, **options: Any) -> Any:
    deployment: Any = flow.to_deployment("local", entrypoint_type=EntrypointType.MODULE_PATH, **options)
    deployment.model_fields_set.intersection_update(_SET_BY_HIPPO)  # Prefect updates only the fields that are set
    return deployment


def _on_publication() -> DeploymentEventTrigger:
    with get_client(sync_client=True) as client:
        # Prefect makes the automation anew at each start.
        enabled = all(automation.enabled for automation in client.read_automations_by_name(_CHECK_EACH_REVISION))
    ledger = "*"
    with suppress(ConfigError):  # a block can be saved only once the server is up
        ledger = ledger_name(flow_settings())
    return DeploymentEventTrigger(
        name=_CHECK_EACH_REVISION,
        enabled=enabled,
        expect={PUBLISHED},
        match={LEDGER_LABEL: ledger},
        parameters={"revision": "{{ event.payload.revision }}"},
    )
