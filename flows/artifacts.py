"""A run's summary as a Markdown artifact."""

from collections.abc import Iterable, Sequence

from prefect.artifacts import create_markdown_artifact

from hippo.ledger.summary import RunSummary
from hippo.markdown import escape


def attach_summary(summary: RunSummary) -> None:
    create_markdown_artifact(markdown(summary), key="claims-run", description=f"Revision {summary.revision}")


def markdown(summary: RunSummary) -> str:
    findings = summary.quality
    sections = [
        f"# Revision {summary.revision}{'' if summary.new_revision else ' (nothing new to publish)'}",
        f"Export: {_text(summary.export_path or 'none')}",
        *(f"Note: {_text(note)}" for note in summary.notes),
        "## Figures",
        _table(["Figure", "Whole ledger"], summary.figures.items()),
        "## Changes",
        _table(["Change", "This run"], summary.changes.items()),
        "## Quality findings",
        _table(list(findings[0]), (finding.values() for finding in findings)) if findings else "None.",
    ]
    return "\n\n".join(sections)


def _table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [map(_text, columns), ["---"] * len(columns), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: object) -> str:
    return escape("" if value is None else f"{value:,}" if isinstance(value, int) else value)
