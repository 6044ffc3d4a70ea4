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

from airflow_dags.qa_plugin import QA_DAG_ID, Checked, checked_by
from hippo.errors import HippoError, file_errors
from hippo.pages import render_page
from hippo.settings import Settings
from hippo.storage import Store

_REPORT = re.compile(r"cld_[\w-]+/(overview\.html|\w+_report\.md)")
_BUILDS_LISTED = 10
_NOTHING_RUNS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_MAY_READ_QA = [Depends(requires_access_dag("GET", param_dag_id=QA_DAG_ID))]

app = FastAPI(openapi_url=None)
app.add_exception_handler(HippoError, lambda _, error: PlainTextResponse(str(error), 503))


# Open to all, like Airflow's own scripts: a user who is refused it would see an error on every page.
@app.get("/labels.js")
def labels_script() -> Response:
    return FileResponse(Path(__file__).with_name("qa_labels.js"), 200, {"Cache-Control": "no-cache"}, "text/javascript")


@app.get("/label", dependencies=[Depends(requires_access_dag("GET"))])
def run_label(dag_id: Annotated[str, Query(pattern=r"^[\w.-]+$")], run_id: Annotated[str, Query(min_length=1)]) -> dict:
    with create_session() as session:
        return label(checked_by(session, dag_id, run_id), run_id)


def label(checked: Checked, run_id: str) -> dict[str, str]:
    """The build's verdict. A run of one checkpoint also gives that one's status, and its name unless the ID does."""
    from qa.results import worst

    (verdict, _), found = checked.of_the_build, checked.verdicts
    if verdict and (len(found) != 1 or checked.errors):
        return {"status": verdict, "text": f"build: {verdict}"}
    if not found:
        return {}
    status = worst(it.status for it in found)  # type: ignore[misc]
    own = status if run_id.startswith(f"{found[0].subject}__") else f"{found[0].subject}: {status}"
    return {"status": verdict or status, "text": f"{own}, build: {verdict}" if verdict else own}


@app.get("/", dependencies=_MAY_READ_QA)
def latest_builds() -> Response:
    from qa.history import past_builds

    with file_errors():
        builds = past_builds(_store(), limit=_BUILDS_LISTED)
        return Response(render_page("qa", "history.html", builds=builds), 200, _NOTHING_RUNS, "text/html")


@app.get("/{folder}/{name}", dependencies=_MAY_READ_QA)
def report(folder: str, name: str) -> Response:
    key = f"{folder}/{name}"
    with file_errors():
        content = _store().read(key) if _REPORT.fullmatch(key) else None
    if content is None:
        raise HTTPException(404, "No such report. The API server needs the workers' HIPPO_QA_REPORT_URL.")
    if name.endswith(".md"):
        from qa.reports.page import render_report

        content = render_report(name, content.decode(errors="replace")).encode()
    return Response(content, 200, _NOTHING_RUNS, "text/html")


def _store() -> Store:
    from qa.config import report_store

    return report_store(Settings.load())
