"""Commands that give access to the database."""

from typing import Annotated

import typer

from hippo_cli.output import JsonOption, load_settings, show

app = typer.Typer(help="Reach and set up the database.", no_args_is_help=True)


@app.command()
def url(
    reader: Annotated[bool, typer.Option("--reader", help="The read-only role's, for BI tools.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the database URL, password included."""
    from hippo.db.migrate import ready_url

    show({"url": ready_url(load_settings(), "reader" if reader else "writer")}, as_json, lambda it: print(it["url"]))


@app.command(context_settings={"ignore_unknown_options": True})
def psql(arguments: Annotated[list[str] | None, typer.Argument(help="Passed on to psql.")] = None) -> None:
    """Open psql as the read-only role."""
    from hippo.db.psql import become_psql

    become_psql(load_settings(), arguments or [])


@app.command()
def migrate(as_json: JsonOption = False) -> None:
    """Bring the schema up to date, and grant the writer and the reader their rights."""
    from hippo.db.migrate import migrate

    applied = {"applied": migrate(load_settings())}
    show(
        applied, as_json, lambda it: print(f"Applied: {', '.join(it['applied']) or 'nothing; the schema is current'}.")
    )


@app.command()
def grants(
    database: Annotated[str, typer.Option(metavar="NAME", help="The database that the SQL names.")] = "hippo",
    as_json: JsonOption = False,
) -> None:
    """Print the SQL that sets up the owner, writer and reader roles on your own server."""
    from hippo.db.migrate import grants_script

    show({"sql": grants_script(database)}, as_json, lambda it: print(it["sql"], end=""))
