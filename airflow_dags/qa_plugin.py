"""An Airflow plugin that gives each QA run its verdict as a note, and serves the reports that the note links to.

A task can't write its run's note, so the checks leave theirs in XCom, and the scheduler copies them when the run ends.
"""

import re
import sys
from typing import TYPE_CHECKING, Any

from airflow.configuration import conf
from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from qa.outcome import Summary

QA_DAG_ID, NOTE_KEY = "core_licensable_data_qa", "verdict"
_PREFIX = "/hippo-qa"
_REPORT = re.compile(r"cld_[\w-]+/(overview\.html|\w+_report\.md)")
_BUILDS_LISTED = 10
_LONGEST_NOTE = 1000  # Airflow's column
_NOTHING_RUNS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


def _served_at() -> str:
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/") + _PREFIX


def note(summary: "Summary") -> str:
    """Markdown, from our own names only."""
    folder, report = summary.report_path.split("/")[-2:]
    link = f"{_served_at()}/{folder}"
    flags = f" ({', '.join(summary.codes)})" if summary.codes else ""
    later = "".join(f" It shows a fault at {name}." for name in summary.flagged_later)
    return (
        f"{summary.checkpoint}: **{summary.status}**{flags}.{later} "
        f"[Report]({link}/{report}), [build's page]({link}/overview.html)"
    )


@hookimpl
def on_dag_run_success(dag_run: Any) -> None:
    _write_note(dag_run)


@hookimpl
def on_dag_run_failed(dag_run: Any) -> None:
    _write_note(dag_run)


def _write_note(dag_run: Any) -> None:
    if dag_run.dag_id != QA_DAG_ID:
        return
    from airflow.models.xcom import XComModel
    from sqlalchemy.orm import object_session

    if not (session := object_session(dag_run)):
        return
    query = XComModel.get_many(run_id=dag_run.run_id, dag_ids=QA_DAG_ID, key=NOTE_KEY)
    notes = [XComModel.deserialize_value(row) for row in session.scalars(query)]
    if not notes or (dag_run.note and _PREFIX not in dag_run.note):  # a person's note stays
        return
    text = "\n\n".join(sorted(notes))
    if len(text) > _LONGEST_NOTE:  # several checkpoints: one link to the page will do
        verdicts = [re.sub(r" \(.*|\. .*", "", each) for each in sorted(notes)]
        text = "\n\n".join([notes[0].rpartition(", ")[2], *verdicts])
    dag_run.note = text[:_LONGEST_NOTE]


class _Reports:
    """An ASGI app, built on its first request: every Airflow process loads this module, and only one serves."""

    _app: Any = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self._app = self._app or _report_server()
        await self._app(scope, receive, send)


def _report_server() -> Any:
    from airflow.api_fastapi.core_api.security import requires_access_dag
    from fastapi import Depends, FastAPI, HTTPException, Response
    from fastapi.responses import PlainTextResponse

    from hippo.errors import HippoError, file_errors
    from hippo.pages import render_page
    from hippo.settings import Settings
    from qa.config import report_store
    from qa.history import past_builds

    app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag("GET", param_dag_id=QA_DAG_ID))])
    app.add_exception_handler(HippoError, lambda _, error: PlainTextResponse(str(error), 503))

    @app.get("/")
    def verdicts() -> Response:
        with file_errors():
            builds = past_builds(report_store(Settings.load()), limit=_BUILDS_LISTED)
            return Response(render_page("qa", "history.html", builds=builds), 200, _NOTHING_RUNS, "text/html")

    @app.get("/{folder}/{name}")
    def report(folder: str, name: str) -> Response:
        key = f"{folder}/{name}"
        with file_errors():
            content = report_store(Settings.load()).read(key) if _REPORT.fullmatch(key) else None
        if content is None:
            raise HTTPException(404, "No such report. The API server needs the workers' HIPPO_QA_REPORT_URL.")
        return Response(content, 200, _NOTHING_RUNS, "text/html" if name.endswith("html") else "text/plain")

    return app


class HippoQaPlugin(AirflowPlugin):
    name = "hippo_qa"
    listeners = [sys.modules[__name__]]  # noqa: RUF012
    fastapi_apps = [{"name": "Hippo QA reports", "app": _Reports(), "url_prefix": _PREFIX}]  # noqa: RUF012
    # Airflow's own list of runs has no column for a note.
    external_views = [  # noqa: RUF012
        {"name": "QA verdicts", "href": f"{_served_at()}/", "url_route": "qa-verdicts", "category": "browse"}
    ]
