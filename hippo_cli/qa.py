"""`hippo qa`."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hippo.errors import ConfigError
from hippo_cli.calls import call_on_prefect
from hippo_cli.output import JsonOption, load_settings, plain, print_json, print_table, stderr, stdout

if TYPE_CHECKING:
    from qa.outcome import Outcome

app = typer.Typer(help="Check a rate build at its five checkpoints, or the claims ledger.", no_args_is_help=True)

Strict = Annotated[bool, Option("--strict", help="Exit 3 on a flag.")]
Direct = Annotated[bool, Option("--direct", help="Run the steps without Prefect.")]
_STYLES = {"pass": "bold green", "flagged": "bold yellow", "failed": "bold red"}
_CHECKPOINTS = "rate_object_space, int_combined_raw, int_combined_brit, int_combined_no_whisp, int_combined, or all"


@app.command()
def run(
    checkpoint: Annotated[str | None, Option(help=f"{_CHECKPOINTS}. Default: the first.")] = None,
    version: Annotated[str | None, Option(help="The build's version, such as v2_4. Required.")] = None,
    sub_version: Annotated[str | None, Option(help="Month suffix of the table names. Default: 2026_01.")] = None,
    schema_name: Annotated[str | None, Option(help="Schema prefix, which the version completes.")] = None,
    parquet_dir: Annotated[str | None, Option(help="Read Parquet files in this folder, with DuckDB.")] = None,
    db_conn_name: Annotated[str | None, Option(help="Trino or PostgreSQL connection. Default: trino_default.")] = None,
    provider_type: Annotated[list[str] | None, Option(help="A provider type that was built. Repeatable.")] = None,
    filter_payer_id: Annotated[list[str] | None, Option(help="A payer that was built. Repeatable.")] = None,
    build_id: Annotated[str | None, Option(help="The same for a build's five checkpoints.")] = None,
    baseline: Annotated[str | None, Option(help="ID of the build to compare with. Default: the last one.")] = None,
    strict: Strict = False,
    direct: Direct = False,
    json: JsonOption = False,
) -> None:
    """Check one table of a build, or all five, and write the reports."""
    from qa.request import QaRequest

    if parquet_dir and db_conn_name:
        raise ConfigError("Pass --parquet-dir or --db-conn-name, not both.")
    request = QaRequest.parse(
        checkpoint=checkpoint,
        version=version,
        sub_version=sub_version,
        schema_name=schema_name,
        parquet_dir=parquet_dir,
        db_conn_name=db_conn_name,
        provider_types=provider_type,
        filter_payer_ids=filter_payer_id,
        build_id=build_id,
        baseline=baseline,
        strict=strict,
    )
    _report(lambda: _call("flows.qa:qa_checkpoint", "qa.run:run_direct", direct, **request.model_dump()), json)


@app.command()
def claims(
    revision: Annotated[int | None, Option(min=1, help="Default: the latest.")] = None,
    strict: Strict = False,
    direct: Direct = False,
    json: JsonOption = False,
) -> None:
    """Check a revision of the claims ledger."""
    parameters = {"revision": revision, "strict": strict}
    _report(lambda: _call("flows.qa:qa_claims", "qa.claims.suite:run_direct", direct, **parameters), json)


@app.command()
def demo(json: JsonOption = False) -> None:
    """Make two synthetic months, the second with planted faults, and run all five checkpoints on each."""
    from qa.demo import run_demo
    from qa.synthetic import FAULTS

    stderr.print("Checking two synthetic months. The first is sound. In the second:")
    for fault in FAULTS:
        stderr.print(f"  from {fault.checkpoint}, {fault.story}")
    outcome, tables = run_demo(load_settings())
    stderr.print(plain(f"Their tables are in {tables}.\n"))
    _print(outcome, json)


@app.command()
def history(
    limit: Annotated[int, Option(min=1, help="How many builds to list.")] = 20, json: JsonOption = False
) -> None:
    """List the builds that have reports, newest first."""
    from qa.config import report_store
    from qa.history import list_builds

    store = report_store(load_settings())
    builds = list_builds(store, limit)
    if json:
        print_json({"builds": builds})
    elif builds:
        print_table(
            f"Builds in {store.url('')}",
            ["Folder", "Month", "Build ID", "Status", "Done"],
            [
                [build["folder"], build["sub_version"], build["build_id"], build["status"], len(build["checkpoints"])]
                for build in builds
            ],
            numeric=1,
        )
    else:
        stdout.print(plain(f"No reports in {store.url('')} yet. Try `hippo qa demo`."), soft_wrap=True)


def _call(flow: str, step: str, direct: bool, **parameters: Any) -> "Outcome":
    from hippo.notify import QA_RUN, Notifier

    settings = load_settings()
    if direct:
        return Notifier(settings, QA_RUN).watch(lambda: resolve_name(step)(settings, **parameters))
    return call_on_prefect(settings, flow, parameters, "Prefect run")


def _report(check: Callable[[], "Outcome"], json: bool) -> None:
    from qa.outcome import QaFailed

    try:
        _print(check(), json)
    except QaFailed as failure:
        _print(failure.outcome, json)
        raise


def _print(outcome: "Outcome", json: bool) -> None:
    if json:
        print_json(outcome.flat())
        return
    for summary in outcome.summaries:
        rows = "" if summary.row_count is None else f", {summary.row_count:,} rows"
        stdout.print(f"{summary.checkpoint}: {summary.status}{rows}", style=_STYLES[summary.status])
        flags = [f"{flag.code}: {flag.message}" for flag in summary.flags]
        skipped = [note for note in summary.notes if note.startswith("Not compared with")]
        for line in (*flags, *skipped, summary.report_path):
            stdout.print(plain(f"  {line}"), soft_wrap=True)
    if page := outcome.summaries[-1].page_path:
        stdout.print(plain(f"Charts: {page}"), soft_wrap=True)
