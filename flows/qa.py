"""The QA flows: one for a build's checkpoints, one for a revision of the ledger."""

import re
from dataclasses import replace
from typing import Any, Literal, get_args

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from flows.blocks import load_connector
from flows.crashes import on_crashed
from flows.parameters import with_parameters
from flows.reporting import keeps_its_name, reported
from flows.steps import run_step
from hippo.notify import QA_RUN
from hippo.options import options_of
from qa.claims.suite import check_revision
from qa.config import CLAIMS, offered_checkpoints
from qa.connections import Connection, connections_from, from_url
from qa.outcome import Outcome, Summary
from qa.request import QaRequest
from qa.results import Status
from qa.run import find_build, run_checkpoint
from qa.wording import counted

_FORM_TYPES = {"checkpoint": Literal[(*offered_checkpoints(), "all")], "filter_payer_ids": list[str | int]}
_CHECKPOINT_OPTIONS = [replace(it, type=_FORM_TYPES.get(it.name, it.type)) for it in options_of(QaRequest)]


@flow(on_crashed=[on_crashed])
@reported(QA_RUN)
@with_parameters(_CHECKPOINT_OPTIONS)
def qa_checkpoint(**parameters: Any) -> Outcome:
    """Check one table of a rate build, or all of them, and write the reports."""
    request = QaRequest.parse(**parameters)
    _label(f"qa {request.checkpoint} {request.version} {request.sub_version}", request.checkpoint)
    build = run_step(find_build, request, str(flow_run.id))
    with connections_from(_block_connection):
        summaries = [_attach(run_step(run_checkpoint, request, build, name)) for name in request.checkpoints]
    return _conclude(Outcome(summaries=summaries, strict=request.strict))


@flow(on_crashed=[on_crashed])
@reported(QA_RUN)
def qa_claims(revision: int | None = None, strict: bool = False) -> Outcome:
    """Check a revision of the claims ledger.

    Args:
        revision: The revision to check. Default: the latest.
        strict: Fail the run on a flag.
    """
    _label(f"qa claims revision {revision}" if revision else "qa claims latest", CLAIMS)
    return _conclude(Outcome(summaries=[_attach(run_step(check_revision, revision))], strict=strict))


def _slug(text: str) -> str:
    """Prefect's names for blocks and artifacts take only these characters."""
    return re.sub("[^a-z0-9]", "-", text.lower())


def _label(name: str | None, tag: str) -> None:
    """For the list of runs. A run that a person started from a deployment keeps the name that they gave it."""
    if not (context := FlowRunContext.get()) or not (run := context.flow_run):
        return
    if name and not keeps_its_name(run):
        run.name = _slug(name)
    run.tags = [*(old for old in run.tags if old not in (tag, *get_args(Status))), tag]  # a retry has a new verdict
    context.client.update_flow_run(run.id, name=run.name, tags=run.tags)


def _attach(summary: Summary) -> Summary:
    verdict = f"{summary.checkpoint}: {summary.status}"
    create_markdown_artifact(summary.markdown, key=_slug(f"qa {summary.checkpoint}"), description=verdict)
    get_run_logger().info("%s, %s. Report: %s", verdict, counted(len(summary.flags), "flag"), summary.report_path)
    return summary


def _conclude(outcome: Outcome) -> Outcome:
    _label(None, outcome.status)
    if page := outcome.summaries[-1].page_path:
        get_run_logger().info("The build's page: %s", page)
    return outcome.accepted()


def _block_connection(name: str) -> Connection | None:
    connector = load_connector(_slug(name))
    return from_url(name, *connector) if connector else None
