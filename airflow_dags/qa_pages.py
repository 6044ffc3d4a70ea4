"""What the plugin serves: the reports, the latest builds, and the labels in the list of runs.

`qa` is imported late, because the labels' script must load even where a team's own `qa` hides ours.
"""

import re
from pathlib import Path
from typing import Annotated

from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI, HTTPException, Query, Response
from fastapi.responses import FileResponse, PlainTextResponse

from airflow_dags.verdicts import CLAIMS_QA_DAG_ID, QA_DAG_ID, result_of
from hippo.errors import HippoError, file_errors
from hippo.pages import render_page
from hippo.settings import Settings
from hippo.storage import Store

_CLAIMS_REPORT = re.compile(r"claims_\w+/claims_report\.md")
_BUILD_REPORT = re.compile(r"cld_[\w-]+/(overview\.html|\w+_report\.md)")
_BUILDS_LISTED = 10
_NOTHING_RUNS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_MAY_READ_QA = [Depends(requires_access_dag("GET", param_dag_id=QA_DAG_ID))]
_MAY_READ_CLAIMS_QA = [Depends(requires_access_dag("GET", param_dag_id=CLAIMS_QA_DAG_ID))]

app = FastAPI(openapi_url=None)
app.add_exception_handler(HippoError, lambda _, error: PlainTextResponse(str(error), 503))


# Open to all, like Airflow's own scripts: a user who is refused it would see an error on every page.
@app.get("/labels.js")
def labels_script() -> Response:
    return FileResponse(Path(__file__).with_name("qa_labels.js"), 200, {"Cache-Control": "no-cache"}, "text/javascript")


@app.get("/label", dependencies=[Depends(requires_access_dag("GET"))])
def run_label(dag_id: Annotated[str, Query(pattern=r"^[\w.-]+$")], run_id: Annotated[str, Query(min_length=1)]) -> dict:
    with create_session() as session:
        return result_of(session, dag_id, run_id).label(run_id)


@app.get("/", dependencies=_MAY_READ_QA)
def latest_builds() -> Response:
    from qa.history import past_builds

    with file_errors():
        builds = past_builds(_store(), limit=_BUILDS_LISTED)
        return Response(render_page("qa", "history.html", builds=builds), 200, _NOTHING_RUNS, "text/html")


@app.get("/claims_{name}/claims_report.md", dependencies=_MAY_READ_CLAIMS_QA)
def claims_report(name: str) -> Response:
    return _report(f"claims_{name}/claims_report.md", _CLAIMS_REPORT)


@app.get("/{folder}/{name}", dependencies=_MAY_READ_QA)
def build_report(folder: str, name: str) -> Response:
    return _report(f"{folder}/{name}", _BUILD_REPORT)


def _report(key: str, allowed: re.Pattern[str]) -> Response:
    with file_errors():
        content = _store().read(key) if allowed.fullmatch(key) else None
    if content is None:
        raise HTTPException(404, "No such report. The API server needs the workers' HIPPO_QA_REPORT_URL.")
    if key.endswith(".md"):
        from qa.reports.page import render_report

        content = render_report(key.partition("/")[2], content.decode(errors="replace")).encode()
    return Response(content, 200, _NOTHING_RUNS, "text/html")


def _store() -> Store:
    from qa.config import report_store

    return report_store(Settings.load())
