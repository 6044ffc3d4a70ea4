"""Commands for the local stack."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hippo.errors import ConfigError, DataError, TransientError
from hippo_cli.output import JsonOption, load_settings, print_json, print_table, stderr, stdout

app = typer.Typer()
_PANEL = "Local stack"


@app.command(rich_help_panel=_PANEL)
def up(as_json: JsonOption = False) -> None:
    """Start PostgreSQL, Prefect with its deployments and, if installed, Airflow. Waits until all are healthy."""
    from deployments import stack

    stack.up(load_settings())
    status(as_json)
    stderr.print("`hippo login` prints the passwords. `hippo down` stops everything.")


@app.command(rich_help_panel=_PANEL)
def status(as_json: JsonOption = False) -> None:
    """Show which services are healthy, and their links."""
    from deployments import stack

    settings = load_settings()
    health, links = stack.health(settings), stack.links(settings)
    if as_json:
        print_json({"home": settings.home, "healthy": all(health.values()), "services": health, "links": links})
        return
    rows = [
        (name, "healthy", links.get(name.removesuffix("-api"))) if healthy else (name, "down", None)
        for name, healthy in health.items()
    ]
    print_table(f"The stack of {settings.home}", ["Service", "State", "Link"], rows)


@app.command(rich_help_panel=_PANEL)
def login(as_json: JsonOption = False) -> None:
    """Print the link, user and generated password of each web UI."""
    from deployments import stack

    logins = stack.logins(load_settings())
    if as_json:
        print_json(logins)
        return
    prefect = logins.pop("prefect")
    print(f"Prefect   {prefect['url']}\nLogin     {prefect['user']}:{prefect['password']}")
    if airflow := logins.get("airflow"):
        print(f"\nAirflow   {airflow['url']}\nUsername  {airflow['user']}\nPassword  {airflow['password']}")


@app.command(rich_help_panel=_PANEL)
def env(as_json: JsonOption = False) -> None:
    """Print `export` lines that point the prefect and airflow commands at the stack: eval "$(hippo env)"."""
    from deployments import stack

    variables = stack.environment(load_settings())
    if as_json:
        print_json(variables)
        return
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")


@app.command(rich_help_panel=_PANEL)
def extract(
    archive: Annotated[Path | None, typer.Option(help="A .tar.gz to use in place of the synthetic sample.")] = None,
) -> None:
    """Put the sample in HIPPO_HOME/input, where a trigger that names no source looks."""
    from deployments.sample_input import extract_sample

    stderr.print(f"The sample is in {extract_sample(load_settings(), archive)}.")


@app.command(rich_help_panel=_PANEL)
def trigger(
    dag: Annotated[str, typer.Argument(help="The DAG's ID.")] = "hippo_claims_pipeline",
    conf: Annotated[str, typer.Option(help="The run's configuration, a JSON object.")] = "{}",
    as_json: JsonOption = False,
) -> None:
    """Trigger a DAG on the stack's Airflow, wait for its end and print its status."""
    from deployments.dag_runs import run_dag

    try:
        parameters = json.loads(conf)
    except ValueError as error:
        raise ConfigError(f"--conf is not JSON: {error}.") from None
    with stderr.status(f"Running {dag}"):
        run = run_dag(load_settings(), dag, parameters)
    if as_json:
        print_json(run)
    else:
        rows = [(name, task["state"], task["tries"]) for name, task in run["tasks"].items()]
        print_table(f"{dag} {run['run_id']}: {run['state']}", ["Task", "State", "Tries"], rows, numeric=1)
        stdout.print(run["link"], soft_wrap=True)
    if run["state"] != "success":
        raise (TransientError if run["transient"] else DataError)(run["error"])


@app.command(rich_help_panel=_PANEL)
def down() -> None:
    """Stop everything that Hippo started, including its own PostgreSQL. The data stays."""
    from deployments import stack

    stack.down(load_settings())
    stderr.print("Stopped.")
