"""Commands of the daily round and the month's close."""

from typing import Annotated

import typer

from hippo.figures import ROWS_SHOWN, number, size_text
from hippo_cli.audit import CsvOption, ReasonOption, Result, UndoOption, cause_rows, print_rest
from hippo_cli.figures import print_figures
from hippo_cli.output import JsonOption, load_settings, plain, print_json_stream, print_table, show, stdout

app = typer.Typer()

MonthArgument = Annotated[str, typer.Argument(metavar="YYYY-MM", help="The month in which the claims were filled.")]


@app.command()
def rejects(
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only this file's.")] = None,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed's.")] = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the invalid records to send back to a partner, also those of held files."""
    from hippo import audit

    if not as_json:
        _print_rejects(audit.rejects(load_settings(), file, feed, csv, ROWS_SHOWN))
        return
    with audit.streamed_rejects(load_settings(), file, feed, csv) as (totals, found):
        print_json_stream(totals, "rejects", found)


@app.command()
def close(month: MonthArgument, reason: ReasonOption, undo: UndoOption = False, as_json: JsonOption = False) -> None:
    """Record a month's figures as closed, and export them."""
    from hippo import audit

    show(audit.close(load_settings(), month, reason, undo), as_json, print_figures)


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
    """Delete old exports, except those of closed months. Any can be written again."""
    from hippo import audit

    show(audit.prune(load_settings(), keep), as_json, _print_pruned)


def _print_rejects(result: Result) -> None:
    files: dict[str, list[Result]] = {}
    for row in result["rejects"]:
        files.setdefault(row["path"] + ("" if row["published"] else " (not published)"), []).append(row)
    for title, found in files.items():
        rows = (
            (row["line"], row["position"], row["partner_id"], "; ".join(map(": ".join, sorted(row["reasons"].items()))))
            for row in found
        )
        print_table(title, ["Line", "Record", "Partner's ID", "Wrong fields"], rows)
    for file in result["malformed"]:
        stdout.print(plain(f"Malformed as a whole: {file['reason']}"), soft_wrap=True)
    stdout.print(f"Rejected records: {result['count']:,}.")
    print_rest(result, result["count"])


def _print_adjustments(result: Result) -> None:
    closed, current = (
        (label, number(result[f"{side}_claims"]), number(result[f"{side}_value"]))
        for side, label in (
            ("closed", f"Closed in revision {result['closed_revision']}"),
            ("current", f"Now, at revision {result['revision']}"),
        )
    )
    title = f"Non-reversed claims in scope, {result['month']}"
    print_table(title, ["", "Claims", "Value"], [closed, *cause_rows(result["causes"]), current], numeric=2)
    sources: dict[tuple[int, str], list[Result]] = {}
    for row in result["adjustments"]:
        sources.setdefault((row["revision"], row["file"]), []).append(row)
    for (revision, file), found in sources.items():
        rows = ((row["id"], row["feed"], row["cause"].replace("_", " "), number(row["value"], True)) for row in found)
        print_table(f"Revision {revision}, {file}", ["Claim", "Feed", "Cause", "Value"], rows, numeric=1)
    stdout.print(f"Adjustments: {result['count']:,}.")
    print_rest(result, result["count"])


def _print_pruned(result: Result) -> None:
    def listed(name: str) -> str:
        return ", ".join(map(str, result[name])) or "none"

    lines = [f"Exports removed: {listed('removed')}.", f"Exports kept: {listed('kept')}."]
    lines += [f"Kept for a closed month: {listed('spared')}."] * bool(result["spared"])
    lines += [f"Staged batches removed: {result['staged_batches']:,}."] * bool(result["staged_batches"])
    stdout.print("\n".join([*lines, f"Freed {size_text(result['freed_bytes'])}."]))
