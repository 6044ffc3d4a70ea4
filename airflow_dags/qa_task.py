"""For a QA DAG's task: run the checks, log the verdict, and leave it for the plugin."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from airflow.sdk import get_current_context

from airflow_dags.bridge import airflow_errors, run_flow
from airflow_dags.verdicts import VERDICT_KEY, Verdict

if TYPE_CHECKING:
    from qa.outcome import Outcome, Summary

_log = logging.getLogger("airflow.task")


def run_qa(flow: str, step: Callable[..., "Outcome"], /, **parameters: Any) -> dict[str, Any]:
    from qa.outcome import QaFailed

    with airflow_errors():
        try:
            outcome = run_flow(flow, step, **parameters)
        except QaFailed as failure:
            _log_and_push(*failure.outcome.summaries)
            raise
    _log_and_push(*outcome.summaries)
    return outcome.flat()


def log_verdict(summary: dict[str, Any]) -> None:
    from qa.wording import on_one_line

    level = logging.WARNING if summary["verdict"] == "hold" else logging.INFO
    _log.log(level, "%s", on_one_line(summary["headline"]))
    for number, cause in enumerate(summary["causes"], 1):
        _log.log(level, "Cause %d: %s", number, on_one_line(cause))
    _log.info("The page of %s: %s", summary["sub_version"], summary["page_path"])


def _log_and_push(summary: "Summary") -> None:
    from qa.config import CLAIMS

    folder, report = summary.report_path.split("/")[-2:]
    of_the_build = summary.verdict, summary.headline or "", len(summary.missing_checkpoints)
    subject = f"Revision {folder.rpartition('_')[2]}" if summary.checkpoint == CLAIMS else summary.checkpoint
    own = subject, summary.status, summary.codes, list(summary.flagged_later)
    get_current_context()["ti"].xcom_push(VERDICT_KEY, Verdict(*own, folder, report, *of_the_build)._asdict())
    if summary.headline:
        log_verdict(summary.model_dump())
    level = logging.INFO if summary.status == "pass" else logging.WARNING
    _log.log(level, "%s: %s. Report: %s", subject, summary.status, summary.report_path)
    # A message of the claims suite may name a pharmacy and a drug.
    for line in summary.codes if summary.checkpoint == CLAIMS else summary.lines:
        _log.log(level, "%r", line)  # quoted, so that a name in the table can't start a line or fold the log
