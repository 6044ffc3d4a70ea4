"""Commands that explain, correct, check and restore the ledger."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from itertools import islice
from typing import Annotated, Any

import typer

from hippo.errors import ConfigError, IntegrityError
from hippo.figures import ROWS_SHOWN, cause_label, number
from hippo_cli.figures import print_figures
from hippo_cli.ledger import RevisionOption
from hippo_cli.output import JsonOption, load_settings, plain, print_json_stream, print_table, show, stderr, stdout

app = typer.Typer()

_NOUNS = {"claims": "Claim", "reverts": "Reversal"}
Result = Mapping[str, Any]
CsvOption = Annotated[str | None, typer.Option(metavar="FILE", help="Write the whole list to this file.")]
ReasonOption = Annotated[str, typer.Option(metavar="TEXT", help="Why you are doing this. The revision records it.")]
UndoOption = Annotated[bool, typer.Option("--undo", help="Undo this decision, in a new revision.")]


class EventKind(StrEnum):
    claims = "claims"
    reverts = "reverts"


@app.command()
def revisions(as_json: JsonOption = False) -> None:
    """List every revision: when, who, why, and its figures."""
    from hippo import audit

    show(audit.revisions(load_settings()), as_json, _print_revisions)


@app.command()
def explain(
    values: Annotated[
        list[str],
        typer.Argument(metavar="ID", help="A UUID or, with --feed, the values of the partner's ID columns."),
    ],
    feed: Annotated[str, typer.Option(metavar="NAME", help="Look the ID up as this partner writes it.")] = "default",
    as_json: JsonOption = False,
) -> None:
    """Trace a claim or reversal to its files and lines, and show its status in each revision."""
    from hippo import audit

    show(audit.explain_in_feed(load_settings(), feed, values), as_json, _print_explanation)


@app.command()
def diff(
    start: Annotated[int, typer.Argument(metavar="A", help="A revision; 0 is the empty ledger.")],
    end: Annotated[int, typer.Argument(metavar="B", help="Another revision.")],
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Only claims filled in this month.")] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Also by feed, chain, pharmacy, drug, or a column that a feed keeps."),
    ] = None,
    csv: Annotated[str | None, typer.Option(metavar="FILE", help="Write the changed claims to this file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show why net value changed between two revisions."""
    from hippo import audit

    result = audit.diff(load_settings(), start, end, month, by, csv)
    show(result, as_json, _print_bridge)


@app.command()
def conflicts(as_json: JsonOption = False) -> None:
    """List the IDs that were sent with different values, and show how their variants differ."""
    from hippo import audit

    if not as_json:
        _print_conflicts(audit.conflicts(load_settings(), ROWS_SHOWN))
        return
    with audit.streamed_conflicts(load_settings()) as (revision, count, found):
        print_json_stream({"revision": revision, "count": count}, "conflicts", found)


@app.command()
def resolve(
    reason: ReasonOption,
    event_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A claim's or a reversal's UUID.")] = None,
    prefer: Annotated[
        str | None, typer.Option(metavar="PATH", help="Keep this file's variant in all its conflicts.")
    ] = None,
    keep: Annotated[int | None, typer.Option(metavar="N", help="The variant's number in `hippo conflicts`.")] = None,
    undo: UndoOption = False,
    kind: Annotated[
        EventKind | None,
        typer.Option(metavar="|".join(EventKind), help="Needed only if a claim and a reversal share the ID."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Choose which variant of a conflict counts, for one ID or for a whole file."""
    from hippo import audit

    if prefer and not (event_id or kind) and keep is None:
        result = audit.prefer(load_settings(), prefer, reason, undo)
    elif event_id and not prefer:
        result = audit.resolve(load_settings(), event_id, keep, reason, undo, kind and kind.value)  # type: ignore[arg-type]
    else:
        raise ConfigError("Give either an ID with --keep N, or --prefer PATH.")
    show(result, as_json, print_figures)


@app.command()
def withdraw(
    file: Annotated[str, typer.Argument(metavar="PATH_OR_SHA", help="A path, or 8 or more digits of a SHA-256.")],
    reason: ReasonOption,
    undo: UndoOption = False,
    as_json: JsonOption = False,
) -> None:
    """Take a file's records out of the ledger. Later runs skip the file, under any name."""
    from hippo import audit

    show(audit.withdraw(load_settings(), file, reason, undo), as_json, print_figures)


@app.command()
def verify(
    revision: RevisionOption = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Write lost journal entries and wrong lake files again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Recompute the ledger from the retained files, and compare it with the database, the lake and the exports."""
    from hippo import audit

    with stderr.status("Replaying the journal"):
        result = audit.verify(load_settings(), revision, repair)
    for line in result["repaired"]:
        stderr.print(plain(line))
    agreed = [f"Revision {result['revision']}: the retained files, journal, database, lake and exports agree."]
    show(result, as_json, lambda result: stdout.print(plain("\n".join(result["problems"] or agreed)), soft_wrap=True))
    if not result["ok"]:
        raise IntegrityError(f"Verification found differences: {len(result['problems'])}.")


@app.command()
def rebuild(as_json: JsonOption = False) -> None:
    """Restore the database from the retained store, revision by revision."""
    from hippo import audit

    with stderr.status("Replaying the journal"):
        result = audit.rebuild(load_settings())
    stderr.print(f"Revisions restored: {result['restored_revisions']}.")
    show(result, as_json, print_figures)


def cause_rows(causes: list[Result]) -> list[tuple[str, str, str]]:
    return [
        (f"  {cause_label(row['cause'])}", number(row["claims"], signed=True), number(row["value"], signed=True))
        for row in causes
    ]


def print_rest(result: Result, count: int = 0) -> None:
    """Say where to find the whole list."""
    if "csv_path" in result:
        stdout.print(plain(f"CSV: {result['csv_path']}"), soft_wrap=True)
    elif count > ROWS_SHOWN:
        stdout.print(f"The first {ROWS_SHOWN} are shown; --csv FILE or --json gives all.")


def _when(row: Result) -> str:
    return f"{row['published_at']:%Y-%m-%d %H:%M}"


def _why(row: Result) -> str:
    remark = row["reason"] or ("anomalies accepted" if row.get("accepted_anomalies") else None)
    remark = f"{remark} (open items accepted)" if row.get("accepted_open_items") else remark
    return f"{row['cause']}: {remark}" if remark else row["cause"]


def _place(record: Result) -> str:
    return f"record {record['position']}" + (f" (line {record['line']})" if record["line"] else "")


def amount_text(value: Any) -> str:
    return "" if value is None else number(value)


def _print_more(rows: list[Any], noun: str) -> None:
    if len(rows) > ROWS_SHOWN:
        stdout.print(f"{len(rows) - ROWS_SHOWN:,} more {noun}; --json gives all.\n")


def _print_revisions(result: Result) -> None:
    rows = (
        (r["revision"], _when(r), r["actor"], _why(r), number(r["in_scope_claims"]), number(r["non_reversed_value"]))
        for r in result["revisions"]
    )
    print_table("Revisions", ["", "UTC", "Actor", "Cause", "In-scope claims", "Net value"], rows, numeric=2)


def _print_records(occurrences: list[Result]) -> None:
    """A record that came again and again, as in month-to-date files, is shown once, with the files that count first."""
    alike = defaultdict(list)
    for found in sorted(occurrences, key=lambda found: found["withdrawn"] or found["replaced"]):
        of_feed = {"feed": found["feed"], "partner's ID": found["partner_id"]} if found["partner_id"] else {}
        alike[found["kind"], found["reason"], tuple((of_feed | found["fields"]).items())].append(found)
    for (_, _, fields), places in islice(alike.items(), ROWS_SHOWN):
        for found in places[:ROWS_SHOWN]:
            stdout.print(plain(_origin(found)), style="bold", soft_wrap=True)
        _print_more(places, "places")
        print_table("", ["", ""], fields)
    _print_more(list(alike), "records")


def _origin(found: Result) -> str:
    marks = [f"invalid: {found['reason']}"] if found["reason"] else []
    marks += [f"file {state}" for state in ("withdrawn", "replaced") if found[state]]
    place = f"{_place(found).capitalize()} of {found['path']} (sha256 {found['sha256'][:12]})"
    return ", ".join([place, f"published in revision {found['admitted_in']}", *marks])


def _print_explanation(result: Result) -> None:
    stdout.print(f"{_NOUNS.get(result['kind'], 'ID')} {result['id']}: {result['status']}\n")
    _print_records(result["occurrences"])
    for revert in result["reverts"][:ROWS_SHOWN]:
        place = f"{_place(revert)} of {revert['path']}"
        line = f"Reversal {revert['id']} of {revert['timestamp']:%Y-%m-%d %H:%M:%S}: {revert['status']}, {place}\n"
        stdout.print(plain(line), soft_wrap=True)
    _print_more(result["reverts"], "reversals")
    if claim := result["cancels"]:
        known_as = f" (partner's ID {claim['partner_id']})" if claim["partner_id"] else ""
        stdout.print(plain(f"It cancels claim {claim['id']}{known_as}.\n"), soft_wrap=True)
    elif result["kind"] == "reverts":
        stdout.print("It cancels no claim.\n")
    if result["rows"][1:]:
        netted = (
            (row["partner_id"] or row["id"], row["kind"], amount_text(row["amount"]), row["outcome"].replace("_", " "))
            for row in result["rows"][:ROWS_SHOWN]
        )
        print_table("The rows of this claim, in order", ["Row", "Kind", "Amount", "Outcome"], netted)
    if result["history"]:
        rows = ((row["revision"], row["status"], _when(row), row["actor"], _why(row)) for row in result["history"])
        print_table("Status by revision", ["", "Status", "UTC", "Actor", "Cause"], rows)


def _print_bridge(result: Result) -> None:
    start, end = (
        (f"Revision {result[f'{side}_revision']}", number(result[f"{side}_claims"]), number(result[f"{side}_value"]))
        for side in ("from", "to")
    )
    title = f"Net claims and value, {result['month'] or 'all months'}"
    print_table(title, ["", "Claims", "Value"], [start, *cause_rows(result["causes"]), end], numeric=2)
    if parts := result.get("parts"):
        columns = [result["by"].capitalize(), "Cause", "Claims", "Value", start[0], end[0]]
        rows = (row for part in parts[:ROWS_SHOWN] for row in _part_rows(part))
        print_table(f"By {result['by']}, the largest move first", columns, rows, numeric=4)
        _print_more(parts, "moved")
    print_rest(result)


def _part_rows(part: Result) -> list[tuple[str, ...]]:
    first, *others = ((cause.strip(), *amounts) for cause, *amounts in cause_rows(part["causes"]))
    ends = number(part["from_value"]), number(part["to_value"])
    return [(part["key"], *first, *ends), *(("", *row, "", "") for row in others)]


def _print_conflicts(result: Result) -> None:
    for conflict in result["conflicts"]:
        known_as = f" ({conflict['feed']}'s {conflict['partner_id']})" if conflict["partner_id"] else ""
        _print_variants(f"{_NOUNS[conflict['kind']]} {conflict['id']}{known_as}", conflict["variants"])
    count = result["count"]
    shown = f", the first {ROWS_SHOWN} shown (--json gives all)" if count > ROWS_SHOWN else ""
    remedy = " Resolve them with `hippo resolve ID --keep N` or `hippo resolve --prefer PATH`." if count else ""
    stdout.print(f"Open conflicts: {count:,}{shown}.{remedy}")


def _print_variants(title: str, variants: list[Result]) -> None:
    """Lines, not a table: any number of variants and of differing fields fits any width."""
    names = dict.fromkeys(name for variant in variants for name in variant["fields"])
    differing = [name for name in names if len({variant["fields"].get(name) for variant in variants}) > 1]

    def fields(variant: Result, wanted: list[str]) -> str:
        return ", ".join(f"{name} {variant['fields'].get(name) or '(none)'}" for name in wanted)

    stdout.print(plain(title), style="bold", soft_wrap=True)
    lines = [f"  All: {fields(variants[0], same)}"] if (same := [n for n in names if n not in differing]) else []
    for variant in variants[:ROWS_SHOWN]:
        invalid = "" if variant["valid"] else f" (invalid: {variant['reason']})"
        first, *others = variant["paths"]
        more = f" and {len(others):,} more" if others else ""
        source = f"since revision {variant['since_revision']}, in {first}{more}"
        worth = "" if variant["amount"] is None else f", worth {number(variant['amount'])}"
        lines += [f"  {variant['variant']}{invalid}{worth}: {fields(variant, differing)}", f"     {source}"]
    stdout.print(plain("\n".join(lines)) + "\n", soft_wrap=True)
    _print_more(variants, "variants")
