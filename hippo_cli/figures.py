"""How the ledger's figures look in a terminal."""

from decimal import Decimal
from typing import Any

from hippo_cli.output import plain, print_table, stderr, stdout

_LABELS = {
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


def number(value: int | str | Decimal, signed: bool = False) -> str:
    """Every digit that matters: money shows cents, and more only where there is more."""
    sign = "+" if signed and Decimal(value) else ""
    if isinstance(value, int):
        return f"{value:{sign},}"
    whole, _, fraction = f"{Decimal(value):{sign},f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def print_figures(result: dict[str, Any]) -> None:
    def shown(name: str) -> str:
        value = result[name]
        return "-" if value is None else f"{Decimal(value):%}" if name == "reversal_rate" else number(value)

    unchanged = " (nothing new to publish)" if result.get("new_revision") is False else ""
    print_table(f"Revision {result['revision']}{unchanged}", ["", ""], ((_LABELS[n], shown(n)) for n in _LABELS), 1)
    if changes := result.get("changes"):
        _print_changes(changes)
    for note in result.get("notes", ()):
        stderr.print(plain(f"Note: {note}"), style="yellow")
    if result.get("export_path"):
        stdout.print(plain(f"Export: {result['export_path']}"), soft_wrap=True)


def _print_changes(changes: dict[str, Any]) -> None:
    rows = [
        ("Files admitted", "admitted_files", None),
        ("Files withdrawn", "withdrawn_files", None),
        ("Claims added", "new_claims", "new_value"),
        ("Claims retracted", "retracted_claims", "retracted_value"),
        ("Claims taken out of scope", "claims_leaving_scope", "value_leaving_scope"),
        ("Reverts added", "new_reverts", None),
        ("Reverts retracted", "retracted_reverts", None),
    ]
    print_table(
        "Changes",
        ["", "Count", "Value"],
        (
            (label, number(changes[count]), value and number(changes[value]))
            for label, count, value in rows
            if changes[count] or count == "retracted_claims"
        ),
        numeric=2,
    )
