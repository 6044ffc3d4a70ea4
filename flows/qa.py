"""The QA flows: one for a build's checkpoints, one for a revision of the ledger."""

import re
from typing import Annotated, Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run
from pydantic import Field

from flows.blocks import load_connector
from flows.crashes import on_crashed
from flows.reporting import reported
from flows.steps import run_step
from hippo.notify import QA_RUN
from qa.claims.suite import check_revision
from qa.connections import Connection, connections_from, from_url
from qa.outcome import Outcome, Summary
from qa.request import QaRequest
from qa.run import find_build, run_checkpoint

_DEFAULT = QaRequest()


def _described(name: str) -> Any:
    return Field(description=QaRequest.model_fields[name].description)


def _slug(text: str) -> str:
    """Prefect's names for blocks and artifacts take only these characters."""
    return re.sub("[^a-z0-9]", "-", text.lower())


def _run_name() -> str:
    return _slug("qa {checkpoint} {version} {sub_version}".format(**flow_run.parameters))


@flow(flow_run_name=_run_name, on_crashed=[on_crashed])
@reported(QA_RUN)
def qa_checkpoint(
    checkpoint: Annotated[str, _described("checkpoint")] = _DEFAULT.checkpoint,
    version: Annotated[str, _described("version")] = _DEFAULT.version,
    sub_version: Annotated[str, _described("sub_version")] = _DEFAULT.sub_version,
    schema_name: Annotated[str, _described("schema_name")] = _DEFAULT.schema_name,
    db_conn_name: Annotated[str, _described("db_conn_name")] = _DEFAULT.db_conn_name,
    provider_types: Annotated[list[str], _described("provider_types")] = _DEFAULT.provider_types,
    filter_payer_ids: Annotated[list[str | int], _described("filter_payer_ids")] = [],  # noqa: B006
    parquet_dir: Annotated[str | None, _described("parquet_dir")] = None,
    build_id: Annotated[str | None, _described("build_id")] = None,
    baseline: Annotated[str | None, _described("baseline")] = None,
    strict: Annotated[bool, _described("strict")] = False,
) -> Outcome:
    """Check one table of a rate build, or all five, and write the reports."""
    request = QaRequest.parse(**locals())
    build = run_step(find_build, request, str(flow_run.id))
    with connections_from(_block_connection):
        summaries = [_attach(run_step(run_checkpoint, request, build, name)) for name in request.checkpoints]
    return Outcome(summaries=summaries, strict=strict).accepted()


@flow(flow_run_name="qa-claims", on_crashed=[on_crashed])
@reported(QA_RUN)
def qa_claims(revision: int | None = None, strict: bool = False) -> Outcome:
    """Check a revision of the claims ledger, by default the latest."""
    return Outcome(summaries=[_attach(run_step(check_revision, revision))], strict=strict).accepted()


def _attach(summary: Summary) -> Summary:
    verdict = f"{summary.checkpoint}: {summary.status}"
    create_markdown_artifact(summary.markdown, key=_slug(f"qa {summary.checkpoint}"), description=verdict)
    get_run_logger().info("%s, %d flags. Report: %s", verdict, len(summary.flags), summary.report_path)
    return summary


def _block_connection(name: str) -> Connection | None:
    connector = load_connector(_slug(name))
    return from_url(name, *connector) if connector else None
