"""A revision's figures and a run's changes as people read them, in a terminal, a log or an artifact."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

_FIGURES = {
    "in_scope_claims": "In-scope claims",
    "reversed_claims": "  reversed",
    "non_reversed_claims": "  not reversed",
    "out_of_scope_claims": "Out-of-scope claims",
    "canonical_reverts": "Reversals",
    "gross_value": "Gross value",
    "non_reversed_value": "Net value",
    "reversal_rate": "Reversal rate",
    "invalid_records": "Rejected records",
    "conflicted_ids": "IDs in conflict",
}
ROWS_SHOWN = 50
_ROWS_PREVIEWED = 12
_NOT_BILLED = {"repeated": "duplicates", "replaced": "replaced", "ignored": "ignored by status"}
OPEN_ITEMS = {
    "rejected": "rejected",
    "conflicted": "in conflict",
    "out_of_scope": "out of scope",
    "unmatched": "unmatched reversals",
    "reversal_difference": "reversal differences",
}
_CHANGES = [
    ("Files published", "admitted_files", None),
    ("Files withdrawn", "withdrawn_files", None),
    ("Files replaced", "replaced_files", None),
    ("Claims added", "new_claims", "new_value"),
    ("Claims replaced", "replaced_claims", "replaced_value"),
    ("Claims adjusted", "adjusted_claims", "adjustment_value"),
    ("Claims removed", "retracted_claims", "retracted_value"),
    ("Claims taken out of scope", "claims_leaving_scope", "value_leaving_scope"),
    ("Reversals added", "new_reverts", None),
    ("Reversals removed", "retracted_reverts", None),
    ("Records rejected", "rejected_records", None),
    ("Claims dated after today", "future_claims", None),
]
_CAUSE_LABELS = {"reverts": "reversals", "scope": "pharmacy list"}

Table = tuple[str, list[str], Sequence[Sequence[str]]]  # title, columns and rows


def number(value: int | str | Decimal, signed: bool = False) -> str:
    """Money shows two decimals, or more if they aren't zero. Nothing is rounded."""
    sign = "+" if signed and Decimal(value) else ""
    if isinstance(value, int):
        return f"{value:{sign},}"
    whole, _, fraction = f"{Decimal(value):{sign},f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def size_text(size: int) -> str:
    scale, unit = next((pair for pair in ((10**9, "GB"), (10**6, "MB")) if size >= pair[0]), (10**3, "kB"))
    return f"{size / scale:,.1f} {unit}"


def cause_label(cause: str) -> str:
    return _CAUSE_LABELS.get(cause, cause.replace("_", " "))


def is_old_preview(result: Mapping[str, Any]) -> bool:
    """The ledger and the files may have changed since, so its figures aren't shown again."""
    return bool(result.get("dry_run") and result.get("repeated"))


def heading(result: Mapping[str, Any]) -> str:
    if is_old_preview(result):
        return "Dry run: no new preview"
    scope = "".join(f", {name} {result[name]}" for name in ("month", "feed") if name in result)
    nothing_new = " (nothing new to publish)" if result.get("new_revision") is False else ""
    opening = "Dry run: the ledger would be at revision" if result.get("dry_run") else "Revision"
    return f"{opening} {result['revision']}{scope}{nothing_new}"


def figure_rows(figures: Mapping[str, Any]) -> list[tuple[str, str]]:
    def shown(name: str) -> str:
        value = figures[name]
        if value is None:
            return "-"
        if name == "reversal_rate":
            return f"{Decimal(value).quantize(Decimal('0.0001'), ROUND_HALF_UP):%}"
        return number(value)

    return [(label, shown(name)) for name, label in _FIGURES.items() if name in figures]


def change_rows(changes: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Label, count and value of what changed. Removed claims and rejected records show even at zero."""
    return [
        (label, number(changes[count]), number(changes[value]) if value else "")
        for label, count, value in _CHANGES
        if changes[count] or count in ("retracted_claims", "rejected_records")
    ]


def reconciliation_lines(terms: Mapping[str, Any]) -> list[tuple[str, int | None, Decimal | None]]:
    """Label, rows and value, from received down to net. Terms that have no rows are left out."""
    items = {item["cause"]: item for item in terms["items"] if item["rows"] or Decimal(item["value"])}

    def less(labels: dict[str, str]) -> list[tuple[str, int | None, Decimal | None]]:
        found = ((label, items[cause]) for cause, label in labels.items() if cause in items)
        return [(f"  less {label}", item["rows"], Decimal(item["value"])) for label, item in found]

    received, billed, net = ((name.capitalize(), None, Decimal(terms[name])) for name in ("received", "billed", "net"))
    unread = [("Rows with no readable amount", rows, None)] if (rows := terms["rows_without_amount"]) else []
    return [received, *less(_NOT_BILLED), billed, *less(OPEN_ITEMS), net, *unread]


def reconciliation_rows(terms: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    return [
        (label, "" if rows is None else number(rows), "" if value is None else number(value))
        for label, rows, value in reconciliation_lines(terms)
    ]


def more_tables(result: Mapping[str, Any]) -> list[Table]:
    """The tables that follow the figures and the changes: the reconciliation, and a dry run's preview."""
    tables: list[Table] = []
    if terms := result.get("reconciliation"):
        title = f"Reconciliation of {result['month']}" if "month" in result else "Reconciliation of the new files"
        tables.append((title, ["", "Rows", "Dollars"], reconciliation_rows(terms)))
    if not result.get("dry_run"):
        return tables
    moves = [
        (row["month"], row["feed"], number(row["claims"], signed=True), number(row["value"], signed=True))
        for row in result["movements"]
    ]
    largest = sorted(result["rejects"], key=lambda row: -row["records"])
    rejects = [(row["path"], row["reason"], row["field"], number(row["records"])) for row in largest]
    previews = [
        ("Change in net value", ["Month", "Feed", "Claims", "Value"], moves, ROWS_SHOWN),
        ("Rejected records", ["File", "Reason", "Field", "Records"], rejects, _ROWS_PREVIEWED),
    ]
    return tables + [
        (title + f", the first {most} of {len(rows):,}" * (len(rows) > most), columns, rows[:most])
        for title, columns, rows, most in previews
        if rows
    ]


def text_lines(result: Mapping[str, Any]) -> list[str]:
    """A run's summary as plain lines, for a log."""
    notes = [f"Note: {' '.join(note.split())}" for note in result["notes"]]
    if is_old_preview(result):
        return [heading(result), *notes]
    rows = [(*row, "") for row in figure_rows(result)] + change_rows(result["changes"])
    return [
        heading(result),
        *(f"{label:<28}{count:>20}{value:>20}".rstrip() for label, count, value in rows),
        *(line for title, columns, rows in more_tables(result) for line in (title, *_aligned([columns, *rows]))),
        *notes,
        f"Export: {result['export_path'] or 'none'}",
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
