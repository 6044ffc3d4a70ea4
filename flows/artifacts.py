"""A run's summary as a Markdown artifact."""

from collections.abc import Iterable, Sequence

from prefect.artifacts import create_markdown_artifact

from hippo.figures import change_rows, figure_rows, heading, is_old_preview, more_tables
from hippo.ledger.summary import RunSummary
from hippo.markdown import escape

ARTIFACT_KEY = "claims-run"


def attach_summary(summary: RunSummary) -> None:
    create_markdown_artifact(markdown(summary), key=ARTIFACT_KEY, description=heading(summary.flat()))


def markdown(summary: RunSummary) -> str:
    title, notes = f"# {heading(summary.flat())}", [f"Note: {_text(note)}" for note in summary.notes]
    if is_old_preview(summary.flat()):
        return "\n\n".join([title, *notes])
    findings = summary.quality
    sections = [
        title,
        f"Export: {_text(summary.export_path or 'none')}",
        *notes,
        *(f"Quarantined as {file.cause}: {_text(file.path)}" for file in summary.quarantined),
        "## Figures",
        _table(["Whole ledger", ""], figure_rows(summary.figures), numeric=1),
        "## Changes",
        _table(["This run", "Count", "Value"], change_rows(summary.changes), numeric=2),
        *(f"## {title}\n\n{_table(columns, rows, 2)}" for title, columns, rows in more_tables(summary.flat())),
        "## Quality findings",
        _table(list(findings[0]), (finding.values() for finding in findings)) if findings else "None.",
    ]
    return "\n\n".join(sections)


def _table(columns: Sequence[str], rows: Iterable[Iterable[object]], numeric: int = 0) -> str:
    alignments = ["---"] * (len(columns) - numeric) + ["--:"] * numeric
    lines = [map(_text, columns), alignments, *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: object) -> str:
    return escape("" if value is None else f"{value:,}" if isinstance(value, int) else value)
