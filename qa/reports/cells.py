"""A section as rows of text, the same in Markdown and HTML. Each format then escapes that text in its own way."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from hippo.pages.formats import number, percent
from qa.results import Column, Row, Section
from qa.wording import label, times

MOST_ROWS = 25


@dataclass(frozen=True)
class Grid:
    titles: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: list[str] | None
    rest: int


def grid(section: Section) -> Grid:
    columns = [column for column in section.columns if column.shown]

    def cells(row: Row) -> list[str]:
        return [_cell(column, row[column.name]) if column.name in row else "" for column in columns]

    return Grid(
        titles=[column.title for column in columns],
        numeric=[column.kind not in ("key", "text") for column in columns],
        rows=[cells(row) for row in section.rows[:MOST_ROWS]],
        total=["Total", *cells(section.total)[1:]] if section.total else None,
        rest=max(0, len(section.rows) - MOST_ROWS),
    )


def _cell(column: Column, value: Any) -> str:
    match column.kind:
        case "text" if value is None:
            return ""
        case "key" | "text":
            return label(value)
        case "decimal" if value is not None:
            return f"{value:,.10g}" if isinstance(value, float) else f"{Decimal(value):,f}"
        case "share":
            return percent(value)
        case "ratio":
            return times(value)
        case "change":
            return "new" if value is None else f"{number(value * 100, 1, signed=True)}%"
    return number(value)
