"""Commands of the daily round and the month's close."""

from pathlib import PurePosixPath
from typing import Annotated

import typer

from hippo.errors import NotReconciled
from hippo.figures import OPEN_ITEMS, ROWS_SHOWN, cause_label, number, reconciliation_rows, size_text
from hippo.model import MONEY
from hippo_cli.audit import CsvOption, ReasonOption, Result, UndoOption, amount_text, cause_rows, print_rest
from hippo_cli.figures import print_figures, print_undated
from hippo_cli.ledger import RevisionOption
from hippo_cli.output import JsonOption, load_settings, plain, print_json_stream, print_table, show, stdout

app = typer.Typer()

_FILES_SHOWN = 15
MonthArgument = Annotated[str, typer.Argument(metavar="YYYY-MM", help="The month in which the claims were filled.")]


@app.command()
def rejects(
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only this file.")] = None,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the rejected records, with line and reason, to send back to a partner. Includes held files."""
    from hippo import audit

    if not as_json:
        _print_rejects(audit.rejects(load_settings(), file, feed, csv, ROWS_SHOWN))
        return
    with audit.streamed_rejects(load_settings(), file, feed, csv) as (totals, found):
        print_json_stream(totals, "rejects", found)


@app.command()
def reconcile(
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only this file.")] = None,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Only this month.")] = None,
    basis: Annotated[
        str, typer.Option(metavar="fill|paid", help="Put each row in the month of the fill, or of its own paid date.")
    ] = "fill",
    amount: Annotated[str, typer.Option(metavar="|".join(MONEY), help="Which amount to add up.")] = "price",
    expect: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="An invoice's total. Exits 3 if the files bill another.")
    ] = None,
    csv: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the open items (billed, but not in net value) to this file."),
    ] = None,
    revision: RevisionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Account for every dollar, from what a partner sent to the net value."""
    from hippo import audit

    result = audit.reconcile(load_settings(), feed, file, month, basis, amount, expect, csv, revision)  # type: ignore[arg-type]
    show(result, as_json, _print_reconciliation)
    if gap := result.get("gap"):
        more = "more" if gap > 0 else "less"
        raise NotReconciled(f"The expected total is {number(abs(gap))} {more} than what the files bill.")


@app.command()
def close(
    month: MonthArgument,
    reason: ReasonOption,
    undo: UndoOption = False,
    accept_open_items: Annotated[
        bool, typer.Option("--accept-open-items", help="Close despite open items or unpublished files.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Close a month: record and export its figures, so that later changes show as adjustments."""
    from hippo import audit

    show(audit.close(load_settings(), month, reason, undo, accept_open_items), as_json, print_figures)


@app.command()
def adjustments(month: MonthArgument, csv: CsvOption = None, as_json: JsonOption = False) -> None:
    """List each claim that has moved a month since its close."""
    from hippo import audit

    if not as_json:
        _print_adjustments(audit.adjustments(load_settings(), month, csv, ROWS_SHOWN))
        return
    with audit.streamed_adjustments(load_settings(), month, csv) as (totals, found):
        print_json_stream(totals, "adjustments", found)


@app.command()
def prune(
    keep: Annotated[int, typer.Option(metavar="N", help="How many of the newest exports stay.")],
    as_json: JsonOption = False,
) -> None:
    """Delete old exports and their files in the lake, except closed months'. `hippo export` writes any again."""
    from hippo import audit

    show(audit.prune(load_settings(), keep), as_json, _print_pruned)


def _print_reconciliation(result: Result) -> None:
    of = [f"{name} {result[name]}" for name in ("feed", "file") if result[name]]
    of += [] if result["amount"] == "price" else [f"{result['amount']} only"]
    of += [f"{'filled' if result['basis'] == 'fill' else 'paid'} in {result['month']}"] if result["month"] else []
    rows = reconciliation_rows(result)
    if "gap" in result:
        rows += [
            ("Expected", "", number(result["expected"])),
            ("Expected less billed", "", number(result["gap"], True)),
        ]
    print_table(", ".join([f"Revision {result['revision']}", *of]), ["", "Rows", "Dollars"], rows, numeric=2)
    if result["files"][1:]:
        files = sorted(result["files"], key=lambda file: (-abs(file["billed"] - file["net"]), file["path"]))
        amounts = (
            (
                PurePosixPath(it["path"]).name,
                *map(number, (it["received"], it["billed"], it["billed"] - it["net"], it["net"])),
            )
            for it in files[:_FILES_SHOWN]
        )
        more = f" ({_FILES_SHOWN} of {len(files):,}; --json gives all)" if files[_FILES_SHOWN:] else ""
        print_table(f"By file{more}", ["File", "Received", "Billed", "Open items", "Net"], amounts, numeric=4)
    print_undated(result)
    for path in result["quarantined"][:_FILES_SHOWN]:
        stdout.print(plain(f"Quarantined, and missing from these figures: {path}"), soft_wrap=True)
    if "csv_path" not in result and any(item["rows"] for item in result["items"] if item["cause"] in OPEN_ITEMS):
        stdout.print("--csv FILE lists the open items, with their files and lines.")
    print_rest(result)


def _print_rejects(result: Result) -> None:
    files: dict[str, list[Result]] = {}
    for row in result["rejects"]:
        files.setdefault(row["path"] + ("" if row["published"] else " (not published)"), []).append(row)
    for title, found in files.items():
        rows = (
            (
                row["line"],
                row["position"],
                row["partner_id"],
                "; ".join(map(": ".join, sorted(row["reasons"].items()))),
                amount_text(row["amount"]),
            )
            for row in found
        )
        print_table(title, ["Line", "Record", "Partner's ID", "Wrong fields", "Amount"], rows, numeric=1)
    for file in result["malformed"]:
        stdout.print(plain(f"Unreadable file: {file['reason']}"), soft_wrap=True)
    for file in result["quarantined"]:
        stdout.print(plain(f"Quarantined: {file['path']}"), soft_wrap=True)
    stdout.print(f"Rejected records: {result['count']:,}. Their readable amounts add up to {number(result['value'])}.")
    print_rest(result, result["count"])


def _print_adjustments(result: Result) -> None:
    closed, current = (
        (label, number(result[f"{side}_claims"]), number(result[f"{side}_value"]))
        for side, label in (
            ("closed", f"Closed in revision {result['closed_revision']}"),
            ("current", f"Now, at revision {result['revision']}"),
        )
    )
    title = f"Net claims and value, {result['month']}"
    print_table(title, ["", "Claims", "Value"], [closed, *cause_rows(result["causes"]), current], numeric=2)
    sources: dict[tuple[int, str], list[Result]] = {}
    for row in result["adjustments"]:
        sources.setdefault((row["revision"], row["file"]), []).append(row)
    for (revision, file), found in sources.items():
        rows = (
            (row["partner_id"] or row["id"], row["feed"], cause_label(row["cause"]), number(row["value"], True))
            for row in found
        )
        print_table(f"Revision {revision}, {file}", ["Claim", "Feed", "Cause", "Value"], rows, numeric=1)
    stdout.print(f"Adjustments: {result['count']:,}.")
    print_rest(result, result["count"])


def _print_pruned(result: Result) -> None:
    def listed(name: str) -> str:
        return ", ".join(map(str, result[name])) or "none"

    lines = [
        f"Revisions whose exports were removed: {listed('removed')}.",
        f"Revisions still exported: {listed('kept')}.",
    ]
    lines += [f"Kept for a closed month: {listed('spared')}."] * bool(result["spared"])
    lines += [f"Files removed from the lake: {result['lake_files']:,}."] * bool(result["lake_files"])
    lines += [f"Staged batches removed: {result['staged_batches']:,}."] * bool(result["staged_batches"])
    stdout.print("\n".join([*lines, f"Freed {size_text(result['freed_bytes'])}."]))
