"""`hippo qa`."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hippo.errors import ConfigError, DataError
from hippo_cli.calls import call_on_prefect
from hippo_cli.output import JsonOption, load_settings, plain, print_json, print_table, show, stderr, stdout
from hippo_cli.qa_output import print_diff, print_outcome, print_verdict

if TYPE_CHECKING:
    from qa.outcome import Outcome

app = typer.Typer(help="Check a rate build at its five checkpoints, or the claims ledger.", no_args_is_help=True)

Strict = Annotated[bool, Option("--strict", help="Exit 3 on a flag that is neither accepted nor waived.")]
Direct = Annotated[bool, Option("--direct", help="Run the steps without Prefect.")]
_BUILD = "A build's ID or folder, as `hippo qa history` lists them."
_CHECKPOINTS = (
    "rate_object_space, int_combined_raw, int_combined_brit, int_combined_no_whisp, int_combined, or one of your own"
)


@app.command()
def run(
    checkpoint: Annotated[str | None, Option(help=f"{_CHECKPOINTS}, or all. Default: the first.")] = None,
    version: Annotated[str | None, Option(help="The build's version, such as v2_4. Required.")] = None,
    sub_version: Annotated[
        str | None,
        Option(help="Month suffix of the table names. Default: the only one in --parquet-dir, or else 2026_01."),
    ] = None,
    schema_name: Annotated[
        str | None,
        Option(
            help="The schema's name without the version at its end, with or without a catalog. "
            "Default: tq_dev.internal_dev_csong_cld_"
        ),
    ] = None,
    parquet_dir: Annotated[str | None, Option(help="Read Parquet files in this folder, with DuckDB.")] = None,
    db_conn_name: Annotated[str | None, Option(help="Trino or PostgreSQL connection. Default: trino_default.")] = None,
    provider_type: Annotated[
        list[str] | None, Option(help="A provider type that was built. Rows of others are flagged. Repeatable.")
    ] = None,
    filter_payer_id: Annotated[
        list[str] | None, Option(help="A payer that was built. Rows of others are flagged. Repeatable.")
    ] = None,
    build_id: Annotated[str | None, Option(help="The same for all checkpoints of a build.")] = None,
    baseline: Annotated[
        str | None,
        Option(help="ID of the build to compare with, or none for a first build. Default: the latest good one."),
    ] = None,
    strict: Strict = False,
    direct: Direct = False,
    json: JsonOption = False,
) -> None:
    """Check one table of a build, or all of them, and write the reports."""
    from qa.request import QaRequest
    from qa.tables import with_its_month

    _one_location(parquet_dir, db_conn_name)
    options = {
        "checkpoint": checkpoint,
        "version": version,
        "sub_version": sub_version,
        "schema_name": schema_name,
        "parquet_dir": parquet_dir,
        "db_conn_name": db_conn_name,
        "provider_types": provider_type,
        "filter_payer_ids": filter_payer_id,
        "build_id": build_id,
        "baseline": baseline,
        "strict": strict,
    }
    request = QaRequest.parse(**{name: value for name, value in options.items() if value is not None})
    if sub_version is None:
        request = with_its_month(load_settings(), request)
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
    """Make three synthetic months with ordinary churn, the last with planted faults, and check each."""
    from qa.demo import run_demo
    from qa.synthetic import FAULTS

    stderr.print("Checking three synthetic months. Prices and contracts change in each, and the last has faults:")
    for fault in FAULTS:
        stderr.print(f"  from {fault.checkpoint}, {fault.story}")
    (*clean, faulty), tables = run_demo(load_settings())
    stderr.print(plain(f"Their tables are in {tables}.\n"))
    for summary in (outcome.summaries[-1] for outcome in clean):
        stderr.print(plain(f"{summary.sub_version}: {summary.headline}"))
    stderr.print()
    print_outcome(faulty, json)


@app.command()
def verdict(build: Annotated[str, Argument(help=_BUILD)], json: JsonOption = False) -> None:
    """Say whether to release a build. Exit 0 for release, and 3 for do not release or incomplete."""
    from qa.config import report_store
    from qa.history import find_named

    past = find_named(report_store(load_settings()), build)
    show(past.listing() | past.verdict.flat(), json, print_verdict)
    if past.verdict.answer != "release":
        raise typer.Exit(DataError.exit_code)


@app.command()
def history(
    limit: Annotated[int, Option(min=1, help="How many builds to list.")] = 20, json: JsonOption = False
) -> None:
    """List the builds that have reports, newest first."""
    from qa.config import report_store
    from qa.history import past_builds

    store = report_store(load_settings())
    builds = [past.listing() for past in past_builds(store, limit=limit)]
    if json:
        print_json({"builds": builds})
    elif builds:
        print_table(
            f"Builds in {store.url('')}",
            ["Folder", "Month", "Build ID", "Verdict", "Checkpoints"],
            [
                [
                    build["folder"],
                    build["sub_version"],
                    build["build_id"],
                    _with_remarks(build),
                    len(build["checkpoints"]),
                ]
                for build in builds
            ],
            numeric=1,
        )
    else:
        stdout.print(plain(f"No reports in {store.url('')} yet. Try `hippo qa demo`."), soft_wrap=True)


@app.command()
def accept(
    build: Annotated[str, Argument(help=_BUILD)],
    reason: Annotated[str, Option(help="Why its changes are right. The build's page shows it.")],
    cause: Annotated[
        list[str] | None,
        Option(help="Accept only this cause: its number in the verdict, its segment or its flag. Repeatable."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Say that a build's changes are right. That releases it, and makes it the next one's baseline."""
    from qa.accept import accept_build

    show(accept_build(load_settings(), build, reason, cause or ()), json, print_verdict)


@app.command()
def diff(
    old: Annotated[str, Argument(help=_BUILD)],
    new: Annotated[str, Argument(help=_BUILD)],
    checkpoint: Annotated[str, Option(help=f"{_CHECKPOINTS}.")] = "int_combined",
    parquet_dir: Annotated[str | None, Option(help="Where both tables are now, if they have moved.")] = None,
    db_conn_name: Annotated[str | None, Option(help="Their connection, if they have moved.")] = None,
    json: JsonOption = False,
) -> None:
    """Join two builds' tables on roid, and show the rows added, removed and changed."""
    from qa.diff import diff_builds

    _one_location(parquet_dir, db_conn_name)
    found = diff_builds(load_settings(), old, new, checkpoint, parquet_dir=parquet_dir, db_conn_name=db_conn_name)
    show(found, json, print_diff)


def _one_location(parquet_dir: str | None, db_conn_name: str | None) -> None:
    if parquet_dir and db_conn_name:
        raise ConfigError("Pass --parquet-dir or --db-conn-name, not both.")


def _with_remarks(build: dict[str, Any]) -> str:
    from qa.verdict import VERDICT_LABELS

    remarks = ["accepted"] * bool(build["accepted"]) + ["not a baseline"] * (not build["can_be_baseline"])
    return ", ".join([VERDICT_LABELS[build["verdict"]], *remarks])


def _call(flow: str, step: str, direct: bool, **parameters: Any) -> "Outcome":
    from hippo.notify import QA_RUN, Notifier

    settings = load_settings()
    if direct:
        return Notifier(settings, QA_RUN).watch(lambda: resolve_name(step)(settings, **parameters))
    return call_on_prefect(settings, flow, parameters, "Prefect run")


def _report(check: Callable[[], "Outcome"], json: bool) -> None:
    from qa.outcome import QaFailed

    try:
        print_outcome(check(), json)
    except QaFailed as failure:
        print_outcome(failure.outcome, json)
        raise
