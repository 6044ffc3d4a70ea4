"""Commands that give access to the database."""

from typing import Annotated

import typer

from hippo.errors import ConfigError
from hippo_cli.output import JsonOption, load_settings, show

app = typer.Typer(help="Connect to the database, and set it up.", no_args_is_help=True)


@app.command()
def url(
    reader: Annotated[bool, typer.Option("--reader", help="For the read-only role, which BI tools use.")] = False,
    analyst: Annotated[bool, typer.Option("--analyst", help="For dbt's role, which owns the schema models.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the database URL, password included. With --json, also its parts."""
    from psycopg.conninfo import conninfo_to_dict

    from hippo.db.migrate import ready_url

    if reader and analyst:
        raise ConfigError("Pass --reader or --analyst, not both.")
    found = ready_url(load_settings(), "analyst" if analyst else "reader" if reader else "writer")
    show({"url": found, **conninfo_to_dict(found)}, as_json, lambda it: print(it["url"]))


@app.command()
def port(
    number: Annotated[int | None, typer.Argument(min=1024, max=65535, help="The port to listen on.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Close the port.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show or set the private PostgreSQL's port on 127.0.0.1, for the reader and the analyst. A change restarts it."""
    from hippo.db import cluster

    settings = load_settings()
    if settings.database_url:
        raise ConfigError(
            "This is for the PostgreSQL that Hippo runs itself. Your own server's port is in HIPPO_DATABASE_URL."
        )
    if number and off:
        raise ConfigError("Pass a port or --off, not both.")
    if number or off:
        cluster.set_tcp_port(settings, number)
    now = cluster.ensure_running(settings).tcp_port
    show({"port": now}, as_json, lambda _: print(f"Listening on 127.0.0.1:{now}." if now else "No TCP port."))


@app.command(context_settings={"ignore_unknown_options": True})
def psql(arguments: Annotated[list[str] | None, typer.Argument(help="Passed on to psql.")] = None) -> None:
    """Open psql as the read-only role."""
    from hippo.db.psql import become_psql

    become_psql(load_settings(), arguments or [])


@app.command()
def migrate(as_json: JsonOption = False) -> None:
    """Upgrade an earlier release's database, and grant the writer and reader roles their rights."""
    from hippo.db.migrate import migrate
    from hippo.ledger.upgrade import notes

    settings = load_settings()
    applied = migrate(settings)
    result = {"applied": applied, "notes": notes(settings) if applied[1:] else []}
    lines = [f"Applied: {', '.join(applied) or 'nothing; the schema is current'}.", *result["notes"]]
    show(result, as_json, lambda _: print("\n".join(lines)))


@app.command()
def grants(
    database: Annotated[str, typer.Option(metavar="NAME", help="The database that the SQL names.")] = "hippo",
    as_json: JsonOption = False,
) -> None:
    """Print the SQL that sets up the owner, writer, reader and analyst roles on your own server."""
    from hippo.db.migrate import grants_script

    show({"sql": grants_script(database)}, as_json, lambda it: print(it["sql"], end=""))
