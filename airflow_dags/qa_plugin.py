"""An Airflow plugin that shows what each of Hippo's runs found or did, and serves QA's reports.

A task can change neither the list of runs nor its run's note, so it leaves its verdict in XCom. A script in the browser
adds a label to the list, and the scheduler writes the note when the run ends.
"""

import sys
from typing import Any
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

from airflow_dags.verdicts import CLAIMS_QA_DAG_ID, PIPELINE_DAG_ID, QA_DAG_ID, note, result_of

_PREFIX = "/hippo-qa"


def _served_at() -> str:
    """A path alone: a login holds only for the name that the browser reached the server by, such as localhost."""
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/") + _PREFIX


@hookimpl
def on_dag_run_success(dag_run: Any) -> None:
    _write_note(dag_run)


@hookimpl
def on_dag_run_failed(dag_run: Any) -> None:
    _write_note(dag_run)


def _write_note(dag_run: Any) -> None:
    from sqlalchemy.orm import object_session

    if dag_run.dag_id not in (PIPELINE_DAG_ID, CLAIMS_QA_DAG_ID, QA_DAG_ID) or not (session := object_session(dag_run)):
        return
    text = note(result_of(session, dag_run.dag_id, dag_run.run_id), _served_at(), dag_run.note or "")
    if text or dag_run.note:
        dag_run.note = text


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
    react_apps = [  # noqa: RUF012
        {"name": "HippoQaLabels", "bundle_url": f"{_served_at()}/labels.js", "destination": "base"}
    ]
