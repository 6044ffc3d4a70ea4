"""An Airflow plugin that shows each QA run's verdict in the list of runs and in its note, and serves the reports.

A task can change neither, so each check leaves its verdict in XCom. The scheduler writes the note when the run ends.
"""

import re
import sys
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

QA_DAG_ID, VERDICT_KEY = "core_licensable_data_qa", "verdict"
_PREFIX = "/hippo-qa"
_LONGEST_NOTE, _LONGEST_HEADLINE = 1000, 300  # the first is Airflow's column
# An invisible character around each line that Hippo wrote, so that what a person adds can be told apart.
_MARK = "\N{INVISIBLE SEPARATOR}"
_OWN_LINES = re.compile(f"{_MARK}[^{_MARK}\n]*{_MARK}(\\s*(?={_MARK}))?")


class Verdict(NamedTuple):
    """One checkpoint's status and, when it ended, its build's verdict. Only the headline holds text of the table."""

    subject: str
    status: str
    codes: list[str]
    flagged_later: list[str]
    folder: str
    report: str
    verdict: str | None = None
    headline: str = ""
    missing: int = 0  # how many checkpoints the build still lacked


class Checked(NamedTuple):
    """What a QA run found."""

    verdicts: list[Verdict]  # in the order in which they ended
    errors: int = 0  # checks that failed without a verdict

    @property
    def of_the_build(self) -> tuple[str | None, str]:
        """The verdict and headline of the check that saw the most."""
        latest = min(reversed(self.verdicts), key=lambda it: it.missing, default=None)
        if self.errors and not (latest and latest.verdict == "hold"):
            return "incomplete", f"Incomplete: {self.errors} of {self.errors + len(self.verdicts)} checks had an error"
        return (latest.verdict, latest.headline) if latest else (None, "")


def checked_by(session: "Session", dag_id: str, run_id: str) -> Checked:
    from airflow.models.taskinstance import TaskInstance
    from airflow.models.xcom import XComModel
    from sqlalchemy import select

    rows = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, key=VERDICT_KEY)).all()
    failed = select(TaskInstance.task_id).filter_by(dag_id=dag_id, run_id=run_id, state="failed")
    errors = {name for name in session.scalars(failed) if name.startswith("check_")} - {row.task_id for row in rows}
    found = [Verdict(**XComModel.deserialize_value(row)) for row in sorted(rows, key=lambda row: row.timestamp)]
    return Checked(found, len(errors) if dag_id == QA_DAG_ID else 0)


def note(checked: Checked, earlier: str = "") -> str:
    """The verdict first, because Airflow shows only one line. What a person wrote in the `earlier` note stays."""
    from hippo.markdown import escape
    from qa.config import CHECKPOINTS

    order = {name: number for number, name in enumerate(CHECKPOINTS)}
    found = sorted(checked.verdicts, key=lambda it: (order.get(it.subject, len(order)), it.subject))
    headline = checked.of_the_build[1].replace(_MARK, "")
    opening = [escape(textwrap.shorten(headline, _LONGEST_HEADLINE))] if headline else []
    opening += [f"[The build's page]({_served_at()}/{it.folder}/overview.html)" for it in found[:1]]
    in_full = [f"{_in_full(it)} [Report]({_served_at()}/{it.folder}/{it.report})" for it in found]
    theirs = _OWN_LINES.sub("", earlier).strip()
    for lines in ([*opening, *in_full], [*opening, *(f"{it.subject}: **{it.status}**" for it in found)], opening):
        text = "\n\n".join([*(f"{_MARK}{line}{_MARK}" for line in lines), theirs]).strip()
        if len(text) <= _LONGEST_NOTE:
            return text
    return theirs


def _in_full(verdict: Verdict) -> str:
    flags = f" ({', '.join(verdict.codes)})" if verdict.codes else ""
    later = "".join(f" It shows a fault at {name}." for name in verdict.flagged_later)
    return f"{verdict.subject}: **{verdict.status}**{flags}.{later}"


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

    if dag_run.dag_id != QA_DAG_ID or not (session := object_session(dag_run)):
        return
    if (text := note(checked_by(session, QA_DAG_ID, dag_run.run_id), dag_run.note or "")) or dag_run.note:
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
