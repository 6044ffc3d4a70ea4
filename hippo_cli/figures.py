"""How the ledger's figures look in a terminal."""

from collections.abc import Mapping
from typing import Any

from hippo.figures import change_rows, figure_rows, heading, more_tables, number
from hippo_cli.output import plain, print_table, stderr, stdout


def print_figures(result: Mapping[str, Any]) -> None:
    print_table(heading(result), ["", ""], figure_rows(result), numeric=1)
    if file := result.get("file"):
        stdout.print(plain(f"File: {file['path']} (sha256 {file['sha256'][:12]})\n"), soft_wrap=True)
    if "resolutions" in result:
        stdout.print(f"Conflicts resolved or reopened: {result['resolutions']:,}.\n")
    if closed := result.get("closed"):
        at = f"Closed in revision {closed['closed_revision']} at {number(closed['closed_value'])}"
        since = f", and adjusted by {number(closed['adjustment_value'], signed=True)} since"
        stdout.print(f"{at}{since * bool(closed['adjustment_value'])}.\n")
    elif "closed" in result:
        stdout.print("The month is open.")
    if changes := result.get("changes"):
        print_table("Changes", ["", "Count", "Value"], change_rows(changes), numeric=2)
    for title, columns, rows in more_tables(result):
        print_table(title, columns, rows, numeric=2)
    print_undated(result)
    if result.get("accepted_open_items"):
        stdout.print("It was closed with --accept-open-items.")
    for note in result.get("notes", ()):
        stderr.print(plain(f"Note: {note}"), style="yellow")
    if result.get("export_path"):
        stdout.print(plain(f"Export: {result['export_path']}"), soft_wrap=True)


def print_undated(result: Mapping[str, Any]) -> None:
    if (undated := result.get("undated")) and undated["rows"]:
        by_paid_date = result.get("basis") == "paid"
        rows = f"Rows without a readable {'paid date' if by_paid_date else 'fill date'}, which are in no month"
        advice = " Check that the feed file maps paid_date." if by_paid_date else ""
        stdout.print(f"{rows}: {undated['rows']:,}, worth {number(undated['value'])}.{advice}")
