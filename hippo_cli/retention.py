"""Commands for patients' data."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from hippo.errors import ConfigError
from hippo_cli.audit import ReasonOption
from hippo_cli.output import JsonOption, load_settings, plain, show, stderr, stdout

app = typer.Typer()


@app.command()
def purge(
    reason: ReasonOption,
    file: Annotated[
        str | None, typer.Option(metavar="PATH_OR_SHA", help="This file, in every version that it has had.")
    ] = None,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="This feed's files.")] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Files first loaded longer ago than this, such as '7 years'.")
    ] = None,
    containing: Annotated[
        bool, typer.Option("--containing", help="Files that contain a value, which is read from standard input.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Permanently delete Hippo's copies of partners' files. The figures and the mapped fields stay."""
    from hippo import audit

    value = _secret_value() if containing else None
    result = audit.purge(load_settings(), reason, file, feed, older_than, value, dry_run, None if yes else _confirm)
    show(result, as_json, _print_purge)


@app.command()
def pseudonym(as_json: JsonOption = False) -> None:
    """Print the pseudonym of a value, such as a member ID, which is read from standard input."""
    from hippo import audit

    result = {"pseudonym": audit.pseudonym(load_settings(), _secret_value())}
    show(result, as_json, lambda result: print(result["pseudonym"]))


def _secret_value() -> str:
    """Not an argument, which a shell's history and the process list would keep."""
    return str(typer.prompt("Value", hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.read()


def _confirm(found: Mapping[str, Any]) -> None:
    stderr.print(plain("\n".join([*_lines(found), *found["notes"]])))
    stderr.print(f"Permanently delete Hippo's copies of these files ({len(found['files']):,})? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ConfigError("Nothing was purged. Answer y, or pass --yes.")


def _lines(result: Mapping[str, Any]) -> list[str]:
    return [
        f"{file['sha256'][:12]}  {file['path']}" + ("" if file["published"] else "  (never published)")
        for file in result["files"]
    ]


def _print_purge(result: Mapping[str, Any]) -> None:
    where = f" in revision {result['revision']}" if result["new_revision"] else ""
    outcome = "Files that would be purged" if result["dry_run"] else f"Files purged{where}"
    stdout.print(plain("\n".join([*_lines(result), f"{outcome}: {len(result['files']):,}."])), soft_wrap=True)
    for note in result["notes"]:
        stderr.print(plain(f"Note: {note}"), style="yellow")
