"""Commands for partners' feeds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from hippo.errors import ConfigError
from hippo.figures import number
from hippo_cli.output import JsonOption, load_settings, plain, print_table, show, stderr

app = typer.Typer()
feed_app = typer.Typer(no_args_is_help=True, help="Set up a partner's feed.")
app.add_typer(feed_app, name="feed")


@app.command()
def feeds(as_json: JsonOption = False) -> None:
    """Show each feed's figures and last delivery, and whether it is overdue."""
    from hippo import audit

    show(audit.feeds(load_settings()), as_json, _print_feeds)


@feed_app.command()
def init(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="One of the partner's files.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="YAML", help="Write this new file instead of printing.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The feed's permanent name.")] = None,
) -> None:
    """Draft a feed file from a sample file, with each guess marked."""
    from hippo.feeds.draft import draft_feed

    if output and output.exists():
        raise ConfigError(f"{output} exists. Name a new file, or leave out --output to print the draft.")
    draft = draft_feed(file, name, output)
    if not output:
        typer.echo(draft.encode(), nl=False)  # a feed file is UTF-8 in any locale
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(draft, encoding="utf-8")
    preview = f"hippo run --feed {output} --pharmacy-dir PHARMACY_LIST --dry-run"
    stderr.print(plain(f"Wrote {output}. Check its guesses, replace each TODO, then try `{preview}`."))


@feed_app.command()
def schema() -> None:
    """Print the JSON Schema of a feed file, for an editor."""
    from hippo.feeds.definition import json_schema

    print(json.dumps(json_schema(), indent=2))


@feed_app.command()
def sample(folder: Annotated[Path, typer.Argument(file_okay=False, metavar="FOLDER", help="A new folder.")]) -> None:
    """Write two synthetic partners' files, their invoices and a pharmacy list, to try feeds on."""
    from hippo.sample.partner import write_partner

    if folder.exists() and any(folder.iterdir()):
        raise ConfigError(f"{folder} is not empty. Name a new folder.")
    first = write_partner(folder)[0]
    stderr.print(plain(f"Wrote {folder}. Next: `hippo feed init {first} --output {folder / 'acme.yaml'}`."))


def _print_feeds(result: Mapping[str, Any]) -> None:
    def delivery(feed: Mapping[str, Any]) -> str:
        last = f"{feed['last_delivery_at']:%Y-%m-%d %H:%M}" if feed["last_delivery_at"] else "none"
        return f"{last}\nOVERDUE" if feed["overdue"] else last

    figures = ("files", "in_scope_claims", "reversed_claims", "invalid_records", "non_reversed_value")
    print_table(
        f"Feeds at revision {result['revision']}",
        ["Feed", "Last delivery (UTC)", "Files", "Claims", "Reversed", "Rejected", "Net value"],
        ((feed["feed"], delivery(feed), *(number(feed[name]) for name in figures)) for feed in result["feeds"]),
        numeric=len(figures),
    )
