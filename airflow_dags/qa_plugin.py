"""An Airflow plugin that shows each QA run's verdict in the list of runs and in its note, and serves the reports.

A task can change neither, so each check leaves its verdict in XCom. The scheduler writes the note when the run ends.
"""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

QA_DAG_ID, VERDICT_KEY = "core_licensable_data_qa", "verdict"
_PREFIX = "/hippo-qa"
_LONGEST_NOTE = 1000  # Airflow's column


class Verdict(NamedTuple):
    """Holds our own names only, so it is safe in Markdown."""

    subject: str
    status: str
    codes: list[str]
    flagged_later: list[str]
    folder: str
    report: str


def verdicts(session: "Session", dag_id: str, run_id: str) -> list[Verdict]:
    """In the order of the checkpoints."""
    from airflow.models.xcom import XComModel

    from qa.config import CHECKPOINTS

    rows = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, key=VERDICT_KEY))
    found = [Verdict(**XComModel.deserialize_value(row)) for row in rows]
    order = {name: number for number, name in enumerate(CHECKPOINTS)}
    return sorted(found, key=lambda it: (order.get(it.subject, len(order)), it.subject))


def note(found: list[Verdict]) -> str:
    page = f"[build's page]({_served_at()}/{found[0].folder}/overview.html)"
    text = "\n\n".join(f"{_in_full(it)} [Report]({_served_at()}/{it.folder}/{it.report}), {page}" for it in found)
    if len(text) > _LONGEST_NOTE:  # several checkpoints: one link to the page will do
        text = "\n\n".join([page, *(f"{it.subject}: **{it.status}**" for it in found)])
    return text[:_LONGEST_NOTE]


def _in_full(verdict: Verdict) -> str:
    flags = f" ({', '.join(verdict.codes)})" if verdict.codes else ""
    later = "".join(f" It shows a fault at {name}." for name in verdict.flagged_later)
    return f"{verdict.subject}: **{verdict.status}**{flags}.{later}"


def _served_at() -> str:
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/") + _PREFIX


@hookimpl
def on_dag_run_success(dag_run: Any) -> None:
    _write_note(dag_run)


@hookimpl
def on_dag_run_failed(dag_run: Any) -> None:
    _write_note(dag_run)


def _write_note(dag_run: Any) -> None:
    from sqlalchemy.orm import object_session

    if dag_run.dag_id != QA_DAG_ID or not (session := object_session(dag_run)):
        return
    if dag_run.note and _PREFIX not in dag_run.note:  # a person's note stays
        return
    if found := verdicts(session, QA_DAG_ID, dag_run.run_id):
        dag_run.note = note(found)
    elif dag_run.note:  # cleared, and this time it reached no verdict
        dag_run.note = ""


class _Pages:
    """An ASGI app, built on its first request: every Airflow process loads this module, and only one serves."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from airflow_dags.qa_pages import app

        await app(scope, receive, send)


class HippoQaPlugin(AirflowPlugin):
    name = "hippo_qa"
    listeners = [sys.modules[__name__]]  # noqa: RUF012
    fastapi_apps = [{"name": "Hippo QA reports", "app": _Pages(), "url_prefix": _PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": "QA verdicts", "href": f"{_served_at()}/", "url_route": "qa-verdicts", "category": "browse"}
    ]
    # A path alone, so that the script loads under whichever name the browser reaches the server by.
    react_apps = [  # noqa: RUF012
        {"name": "HippoQaLabels", "bundle_url": f"{urlsplit(_served_at()).path}/labels.js", "destination": "base"}
    ]
