"""Commands that explain, correct, check and restore the ledger."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from hippo.errors import IntegrityError
from hippo.figures import number
from hippo_cli.figures import print_figures
from hippo_cli.ledger import RevisionOption
from hippo_cli.output import JsonOption, load_settings, plain, print_table, show, stderr, stdout

app = typer.Typer()

Result = dict[str, Any]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A claim's or a revert's UUID.")]
ReasonOption = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the revision.")]
UndoOption = Annotated[bool, typer.Option("--undo", help="Reverse this decision, in a further revision.")]
_CONFLICTS_SHOWN = 50


class EventKind(StrEnum):
    claims = "claims"
    reverts = "reverts"


@app.command()
def revisions(as_json: JsonOption = False) -> None:
    """List every revision: when, who, why, and its figures."""
    from hippo import audit

    show(audit.revisions(load_settings()), as_json, _print_revisions)


@app.command()
def explain(event_id: IdArgument, as_json: JsonOption = False) -> None:
    """Show every occurrence of a claim or revert, and its status by revision."""
    from hippo import audit

    show(audit.explain(load_settings(), event_id), as_json, _print_explanation)


@app.command()
def diff(
    start: Annotated[int, typer.Argument(metavar="A", help="A revision; 0 is the empty ledger.")],
    end: Annotated[int, typer.Argument(metavar="B", help="Another revision.")],
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Only claims filled in this month.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show why non-reversed value moved between two revisions."""
    from hippo import audit

    show(audit.diff(load_settings(), start, end, month), as_json, _print_bridge)


@app.command()
def conflicts(as_json: JsonOption = False) -> None:
    """Show the open conflicts, with their variants side by side."""
    from hippo import audit

    show(audit.conflicts(load_settings()), as_json, _print_conflicts)


@app.command()
def resolve(
    event_id: IdArgument,
    reason: ReasonOption,
    keep: Annotated[int | None, typer.Option(metavar="N", help="The variant's number in `hippo conflicts`.")] = None,
    undo: UndoOption = False,
    kind: Annotated[EventKind | None, typer.Option(help="Only where a claim and a revert share the ID.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Trust one variant of a conflict."""
    from hippo import audit

    result = audit.resolve(load_settings(), event_id, keep, reason, undo, kind and kind.value)  # type: ignore[arg-type]
    show(result, as_json, print_figures)


@app.command()
def withdraw(
    file: Annotated[str, typer.Argument(metavar="PATH_OR_SHA", help="A path, or 8 or more digits of a SHA-256.")],
    reason: ReasonOption,
    undo: UndoOption = False,
    as_json: JsonOption = False,
) -> None:
    """Take a file's effect out, and skip its bytes from now on."""
    from hippo import audit

    show(audit.withdraw(load_settings(), file, reason, undo), as_json, print_figures)


@app.command()
def verify(revision: RevisionOption = None, as_json: JsonOption = False) -> None:
    """Recompute everything from the retained bytes, and compare it with the ledger and the exports."""
    from hippo import audit

    with stderr.status("Replaying the journal"):
        result = audit.verify(load_settings(), revision)
    agreed = [f"Revision {result['revision']}: retained bytes, journal, ledger and exports agree."]
    show(result, as_json, lambda result: stdout.print(plain("\n".join(result["problems"] or agreed)), soft_wrap=True))
    if not result["ok"]:
        raise IntegrityError(f"Verification found differences: {len(result['problems'])}.")


@app.command()
def rebuild(as_json: JsonOption = False) -> None:
    """Restore every revision from the retained store."""
    from hippo import audit

    with stderr.status("Replaying the journal"):
        result = audit.rebuild(load_settings())
    stderr.print(f"Revisions restored: {result['restored_revisions']}.")
    show(result, as_json, print_figures)


def _when(row: Result) -> str:
    return f"{row['published_at']:%Y-%m-%d %H:%M}"


def _why(row: Result) -> str:
    remark = row["reason"] or ("anomalies accepted" if row.get("accepted_anomalies") else None)
    return f"{row['cause']}: {remark}" if remark else row["cause"]


def _print_revisions(result: Result) -> None:
    rows = (
        (r["revision"], _when(r), r["actor"], _why(r), number(r["in_scope_claims"]), number(r["non_reversed_value"]))
        for r in result["revisions"]
    )
    print_table("Revisions", ["", "UTC", "Actor", "Cause", "In scope", "Non-reversed value"], rows, numeric=2)


def _print_explanation(result: Result) -> None:
    stdout.print(f"{(result['kind'] or 'ID').removesuffix('s').capitalize()} {result['id']}: {result['status']}\n")
    for found in result["occurrences"]:
        marks = [found["reason"] and f"invalid: {found['reason']}", found["withdrawn"] and "withdrawn"]
        place = f"Record {found['position']} of {found['path']} (sha256 {found['sha256'][:12]})"
        title = ", ".join([place, f"admitted in revision {found['admitted_in']}", *filter(None, marks)])
        print_table(title, ["", ""], found["fields"].items())
    for revert in result["reverts"]:
        place = f"record {revert['position']} of {revert['path']}"
        line = f"Revert {revert['id']} of {revert['timestamp']:%Y-%m-%d %H:%M:%S}: {revert['status']}, {place}\n"
        stdout.print(plain(line), soft_wrap=True)
    if result["history"]:
        rows = ((row["revision"], row["status"], _when(row), row["actor"], _why(row)) for row in result["history"])
        print_table("Status by revision", ["", "Status", "UTC", "Actor", "Cause"], rows)


def _print_bridge(result: Result) -> None:
    start, end = (
        (f"Revision {result[f'{side}_revision']}", number(result[f"{side}_claims"]), number(result[f"{side}_value"]))
        for side in ("from", "to")
    )
    causes = (
        (f"  {row['cause'].replace('_', ' ')}", number(row["claims"], signed=True), number(row["value"], signed=True))
        for row in result["causes"]
    )
    title = f"Non-reversed claims in scope, {result['month'] or 'all months'}"
    print_table(title, ["", "Claims", "Value"], [start, *causes, end], numeric=2)


def _print_conflicts(result: Result) -> None:
    found = result["conflicts"]
    for conflict in found[:_CONFLICTS_SHOWN]:
        variants = conflict["variants"]
        headers = [f"{v['variant']}" if v["valid"] else f"{v['variant']} (invalid: {v['reason']})" for v in variants]
        values = {field: [variant["fields"][field] for variant in variants] for field in variants[0]["fields"]}
        rows = ((f"{field} *" if len(set(row)) > 1 else field, *row) for field, row in values.items())
        print_table(f"{conflict['kind'].removesuffix('s').capitalize()} {conflict['id']}", ["Variant", *headers], rows)
    shown = f", the first {_CONFLICTS_SHOWN} shown (--json gives all)" if len(found) > _CONFLICTS_SHOWN else ""
    remedy = " * marks a difference. Settle one with `hippo resolve ID --keep N --reason TEXT`." if found else ""
    stdout.print(f"Open conflicts: {len(found):,}{shown}.{remedy}")
