"""The QA flows: one for a build's checkpoints, one for a revision of the ledger."""

import logging
import re
from dataclasses import replace
from typing import Any, Literal, get_args

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from flows.blocks import load_connector
from flows.parameters import with_parameters
from flows.steps import run_step, step_task
from flows.stopped import on_crashed
from flows.top_level import label_run, notifying
from hippo.notify import QA_RUN
from hippo.options import options_of
from qa.claims.suite import check_revision
from qa.config import CLAIMS, offered_checkpoints
from qa.connections import Connection, connections_from, from_url
from qa.outcome import Outcome, Summary
from qa.reports.markdown import with_verdict
from qa.request import QaRequest
from qa.results import Status
from qa.run import find_build, run_checkpoint
from qa.verdict import Answer
from qa.wording import counted, on_one_line

_RESULTS = (*get_args(Status), *get_args(Answer))  # tags that a retry removes
_FORM_TYPES = {"checkpoint": Literal[(*offered_checkpoints(), "all")], "filter_payer_ids": list[str | int]}
_CHECKPOINT_OPTIONS = [replace(it, type=_FORM_TYPES.get(it.name, it.type)) for it in options_of(QaRequest)]


@flow(on_crashed=[on_crashed])
@notifying(QA_RUN)
@with_parameters(_CHECKPOINT_OPTIONS, required={"version"})
def qa_checkpoint(**parameters: Any) -> Outcome:
    """Check one table of a rate build, or all of them, and write the reports."""
    request = QaRequest.parse(**parameters)
    label_run(request.checkpoint, _slug(f"qa {request.checkpoint} {request.version} {request.sub_version}"), _RESULTS)
    build = run_step(find_build, request, str(flow_run.id))
    summaries: list[Summary] = []
    try:
        with connections_from(_block_connection):
            for name in request.checkpoints:
                summaries.append(step_task(run_checkpoint, f"check_{name}")(request, build, name))
    except Exception:
        _show_build(summaries, finished=False)
        raise
    _show_build(summaries, finished=True)
    return Outcome(summaries=summaries, strict=request.strict).checked()


@flow(on_crashed=[on_crashed])
@notifying(QA_RUN)
def qa_claims(revision: int | None = None, strict: bool = False) -> Outcome:
    """Check a revision of the claims ledger.

    Args:
        revision: The revision to check. Default: the latest.
        strict: Fail the run on a flag.
    """
    label_run(CLAIMS, f"qa-claims-revision-{revision}" if revision else "qa-claims-latest", _RESULTS)
    summary = run_step(check_revision, revision)
    _attach(summary, summary.markdown)
    label_run(summary.status)
    return Outcome(summaries=[summary], strict=strict).checked()


def _slug(text: str) -> str:
    """Prefect's names for blocks and artifacts take only these characters."""
    return re.sub("[^a-z0-9]", "-", text.lower())


def _show_build(summaries: list[Summary], finished: bool) -> None:
    """The log and every report open with the build's verdict, as it is after the last checkpoint."""
    if not summaries:
        return
    last, log = summaries[-1], get_run_logger()
    verdict, headline = str(last.verdict), str(last.headline)
    if not finished and verdict == "release":
        verdict, headline = "incomplete", "Incomplete: a checkpoint ended in an error"
    log.log(logging.INFO if verdict == "release" else logging.WARNING, "%s", on_one_line(headline))
    for number, cause in enumerate(last.causes, 1):
        log.info("Cause %d: %s", number, on_one_line(cause))
    log.info("The page of %s: %s", last.sub_version, last.page_path)
    for summary in summaries:
        _attach(summary, with_verdict(summary.markdown, headline, last.causes))
    label_run(verdict)


def _attach(summary: Summary, report: str) -> None:
    status = f"{summary.checkpoint}: {summary.status}"
    create_markdown_artifact(report, key=_slug(f"qa {summary.checkpoint}"), description=status)
    get_run_logger().info("%s, %s. Report: %s", status, counted(len(summary.flags), "flag"), summary.report_path)


def _block_connection(name: str) -> Connection | None:
    connector = load_connector(_slug(name))
    return from_url(name, *connector) if connector else None
