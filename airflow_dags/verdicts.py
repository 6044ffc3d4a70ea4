"""What a run's tasks leave in XCom, and the label and the note that the plugin makes of it.

`qa` is imported late, because every Airflow process loads this module.
"""

import re
import textwrap
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

PIPELINE_DAG_ID, CLAIMS_QA_DAG_ID, QA_DAG_ID = "hippo_claims_pipeline", "hippo_claims_qa", "core_licensable_data_qa"
VERDICT_KEY = "verdict"
_LONGEST_NOTE, _LONGEST_HEADLINE, _LONGEST_ERROR = 1000, 300, 500  # the first is the size of Airflow's column
# An invisible character around each line that Hippo wrote, so that what a person adds can be told apart.
_MARK = "\N{INVISIBLE SEPARATOR}"
_OWN_LINES = re.compile(f"{_MARK}[^{_MARK}\n]*{_MARK}(\\s*(?={_MARK}))?")


class Verdict(NamedTuple):
    """One checkpoint's status and, when it ended, its build's verdict. Only the headline holds text of the table."""

    subject: str  # a checkpoint, or a revision of the ledger
    status: str
    codes: list[str]
    flagged_later: list[str]
    folder: str
    report: str
    verdict: str | None = None
    headline: str = ""
    missing: int = 0  # how many checkpoints the build still lacked


class Checked(NamedTuple):
    """What a QA run of a build found."""

    verdicts: list[Verdict]  # in the order in which they ended
    errors: int = 0  # checks that failed without a verdict

    def label(self, run_id: str) -> dict[str, str]:
        """The build's verdict. A run of one checkpoint also gives its status, and its name unless the ID does."""
        from qa.verdict import VERDICT_LABELS

        if not (verdict := self._of_the_build()[0]):
            return {}
        of_the_build = f"build: {VERDICT_LABELS[verdict]}"
        if len(self.verdicts) != 1 or self.errors:
            return {"status": verdict, "text": of_the_build}
        (only,) = self.verdicts
        own = only.status if run_id.startswith(f"{only.subject}__") else f"{only.subject}: {only.status}"
        return {"status": verdict, "text": f"{own}, {of_the_build}"}

    def notes(self, reports_url: str) -> list[list[str]]:
        from qa.config import CHECKPOINTS

        order = {name: number for number, name in enumerate(CHECKPOINTS)}
        found = sorted(self.verdicts, key=lambda it: (order.get(it.subject, len(order)), it.subject))
        opening = [_as_text(headline, _LONGEST_HEADLINE)] if (headline := self._of_the_build()[1]) else []
        opening += [f"[The build's page]({reports_url}/{it.folder}/overview.html)" for it in found[:1]]
        in_full = [_in_full(it, reports_url) for it in found]
        return [[*opening, *in_full], [*opening, *(f"{it.subject}: **{it.status}**" for it in found)], opening]

    def _of_the_build(self) -> tuple[str | None, str]:
        """The verdict and headline of the check that saw the most checkpoints."""
        latest = min(reversed(self.verdicts), key=lambda it: it.missing, default=None)
        if self.errors and not (latest and latest.verdict == "hold"):
            return "incomplete", f"Incomplete: {self.errors} of {self.errors + len(self.verdicts)} checks had an error"
        return (latest.verdict, latest.headline) if latest else (None, "")


class CheckedRevisions(NamedTuple):
    """What a run of the claims suite found."""

    verdicts: list[Verdict]

    def label(self, run_id: str) -> dict[str, str]:
        if not self.verdicts:
            return {}
        worst, *others = self._worst_first()
        more = f", and {len(others)} more checked" if others else ""
        return {"status": worst.status, "text": textwrap.shorten(f"{_with_codes(worst, worst.status)}{more}", 80)}

    def notes(self, reports_url: str) -> list[list[str]]:
        lines = [_in_full(it, reports_url) for it in self._worst_first()]
        return [lines[:count] for count in range(len(lines), 0, -1)]

    def _worst_first(self) -> list[Verdict]:
        return sorted(self.verdicts, key=lambda it: ("failed", "flagged", "pass").index(it.status))


class Loaded(NamedTuple):
    """What a run of the pipeline did. `flows.outcome` gives the status and the text."""

    status: str = ""
    text: str = ""
    error: str = ""

    def label(self, run_id: str) -> dict[str, str]:
        return {"status": self.status, "text": self.text} if self.status else {}

    def notes(self, reports_url: str) -> list[list[str]]:
        lines = [_as_text(text, _LONGEST_ERROR) for text in (self.text, self.error) if text]
        return [lines, lines[:1]]


Result = Checked | CheckedRevisions | Loaded


def result_of(session: "Session", dag_id: str, run_id: str) -> Result:
    from airflow.models.taskinstance import TaskInstance
    from airflow.models.xcom import XComModel
    from sqlalchemy import select

    rows = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, key=VERDICT_KEY)).all()
    values = [XComModel.deserialize_value(row) for row in sorted(rows, key=lambda row: row.timestamp)]
    if dag_id == PIPELINE_DAG_ID:
        return Loaded(**values[-1]) if values else Loaded()
    verdicts = [Verdict(**value) for value in values]
    if dag_id == CLAIMS_QA_DAG_ID:
        return CheckedRevisions(verdicts)
    failed = select(TaskInstance.task_id).filter_by(dag_id=dag_id, run_id=run_id, state="failed")
    errors = {name for name in session.scalars(failed) if name.startswith("check_")} - {row.task_id for row in rows}
    return Checked(verdicts, len(errors))


def note(result: Result, reports_url: str, earlier: str = "") -> str:
    """The longest of the result's notes that fits beside what a person wrote in the `earlier` one.

    Each opens with the verdict, because Airflow shows only a note's first line until it is opened.
    """
    theirs = _OWN_LINES.sub("", earlier).strip()
    for lines in result.notes(reports_url):
        text = "\n\n".join([*(f"{_MARK}{line}{_MARK}" for line in lines), theirs]).strip()
        if len(text) <= _LONGEST_NOTE:
            return text
    return theirs


def _in_full(verdict: Verdict, reports_url: str) -> str:
    later = "".join(f" It shows a fault at {name}." for name in verdict.flagged_later)
    report = f"[Report]({reports_url}/{verdict.folder}/{verdict.report})"
    return f"{_with_codes(verdict, f'**{verdict.status}**')}.{later} {report}"


def _with_codes(verdict: Verdict, status: str) -> str:
    return f"{verdict.subject}: {status}" + (f" ({', '.join(verdict.codes)})" if verdict.codes else "")


def _as_text(text: str, longest: int) -> str:
    from hippo.markdown import escape

    return escape(textwrap.shorten(text.replace(_MARK, ""), longest))
