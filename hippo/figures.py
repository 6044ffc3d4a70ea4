"""A revision's figures and a run's changes as people read them, in a terminal, a log or an artifact."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

_FIGURES = {
    "in_scope_claims": "In-scope claims",
    "reversed_claims": "  reversed",
    "non_reversed_claims": "  not reversed",
    "out_of_scope_claims": "Out-of-scope claims",
    "canonical_reverts": "Canonical reverts",
    "gross_value": "Gross value",
    "non_reversed_value": "Non-reversed value",
    "reversal_rate": "Reversal rate",
    "invalid_records": "Invalid records",
    "conflicted_ids": "Conflicted IDs",
}
ROWS_SHOWN = 50
_CHANGES = [
    ("Files admitted", "admitted_files", None),
    ("Files withdrawn", "withdrawn_files", None),
    ("Claims added", "new_claims", "new_value"),
    ("Claims retracted", "retracted_claims", "retracted_value"),
    ("Claims taken out of scope", "claims_leaving_scope", "value_leaving_scope"),
    ("Reverts added", "new_reverts", None),
    ("Reverts retracted", "retracted_reverts", None),
    ("Records rejected", "rejected_records", None),
    ("Claims dated after today", "future_claims", None),
]


def number(value: int | str | Decimal, signed: bool = False) -> str:
    """Every digit that matters: money shows cents, and more only where there is more."""
    sign = "+" if signed and Decimal(value) else ""
    if isinstance(value, int):
        return f"{value:{sign},}"
    whole, _, fraction = f"{Decimal(value):{sign},f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def size_text(size: int) -> str:
    scale, unit = next((pair for pair in ((10**9, "GB"), (10**6, "MB")) if size >= pair[0]), (10**3, "kB"))
    return f"{size / scale:,.1f} {unit}"


def heading(result: Mapping[str, Any]) -> str:
    scope = "".join(f", {name} {result[name]}" for name in ("month", "feed") if name in result)
    nothing_new = " (nothing new to publish)" if result.get("new_revision") is False else ""
    opening = "Dry run: the ledger would be at revision" if result.get("dry_run") else "Revision"
    return f"{opening} {result['revision']}{scope}{nothing_new}"


def figure_rows(figures: Mapping[str, Any]) -> list[tuple[str, str]]:
    def shown(name: str) -> str:
        value = figures[name]
        return "-" if value is None else f"{Decimal(value):%}" if name == "reversal_rate" else number(value)

    return [(label, shown(name)) for name, label in _FIGURES.items() if name in figures]


def change_rows(changes: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Label, count and value of what changed. Retractions and rejected records always show."""
    return [
        (label, number(changes[count]), number(changes[value]) if value else "")
        for label, count, value in _CHANGES
        if changes[count] or count in ("retracted_claims", "rejected_records")
    ]


def preview_tables(result: Mapping[str, Any]) -> list[tuple[str, list[str], Sequence[Sequence[str]]]]:
    """What only a dry run shows: titles, columns and rows."""
    if not result.get("dry_run"):
        return []
    moves = [
        (row["month"], row["feed"], number(row["claims"], signed=True), number(row["value"], signed=True))
        for row in result["movements"]
    ]
    rejects = [(row["path"], row["reason"], row["field"], number(row["records"])) for row in result["rejects"]]
    tables = [
        ("Non-reversed claims in scope", ["Month", "Feed", "Claims", "Value"], moves),
        ("Rejects", ["File", "Reason", "Field", "Records"], rejects),
    ]
    return [
        (title + f", the first {ROWS_SHOWN} of {len(rows):,}" * (len(rows) > ROWS_SHOWN), columns, rows[:ROWS_SHOWN])
        for title, columns, rows in tables
        if rows
    ]


def text_lines(result: Mapping[str, Any]) -> list[str]:
    """For a log."""
    rows = [(*row, "") for row in figure_rows(result)] + change_rows(result["changes"])
    return [
        heading(result),
        *(f"{label:<28}{count:>20}{value:>20}".rstrip() for label, count, value in rows),
        *(line for title, columns, rows in preview_tables(result) for line in (title, *_aligned([columns, *rows]))),
        *(f"Note: {' '.join(note.split())}" for note in result["notes"]),
        f"Export: {result['export_path'] or 'none'}",
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
