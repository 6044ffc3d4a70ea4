"""Commands that load the ledger and get figures out of it."""

from enum import StrEnum
from typing import Annotated

import typer

from hippo_cli.figures import print_figures
from hippo_cli.output import JsonOption, load_settings, plain, show, stderr, stdout
from hippo_cli.progress import step_progress

app = typer.Typer()

RevisionOption = Annotated[int | None, typer.Option(metavar="N", help="A revision other than the latest.")]
ParquetOption = Annotated[bool, typer.Option("--parquet", help="Also export typed Parquet, with claim-level rows.")]


class PharmacyFiles(StrEnum):
    latest = "latest"
    union = "union"


def _directories(kind: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="DIR", help=f"A folder or s3:// prefix of {kind} files. Repeatable.")


@app.command()
def run(
    pharmacy_dir: Annotated[list[str] | None, _directories("pharmacy")] = None,
    claim_dir: Annotated[list[str] | None, _directories("claim")] = None,
    revert_dir: Annotated[list[str] | None, _directories("revert")] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Load the synthetic sample.")] = False,
    archive: Annotated[str | None, typer.Option(metavar="FILE", help="A .tar.gz with the three folders.")] = None,
    direct: Annotated[bool, typer.Option("--direct", help="Run the same steps without Prefect.")] = False,
    no_export: Annotated[bool, typer.Option("--no-export", help="Publish, but write no export.")] = False,
    parquet: ParquetOption = False,
    accept_anomalies: Annotated[bool, typer.Option("--accept-anomalies", help="Publish despite a hold.")] = False,
    replace: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="This file corrects its earlier version. Repeatable.")
    ] = None,
    pharmacy_files: Annotated[
        PharmacyFiles | None, typer.Option(help="Take only the last pharmacy file by name, or all of them.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Load pharmacy, claim and revert files, publish a revision and export it."""
    from hippo.request import RunRequest

    settings = load_settings()
    request = RunRequest(
        pharmacy_dirs=pharmacy_dir or [],
        claim_dirs=claim_dir or [],
        revert_dirs=revert_dir or [],
        sample=sample,
        archive=archive,
        export=not no_export,
        parquet=parquet,
        accept_anomalies=accept_anomalies,
        replace=replace or [],
        pharmacy_files=pharmacy_files.value if pharmacy_files else None,
    )
    request.check_source()
    with step_progress() as steps:
        if direct:
            from hippo.pipeline import run_direct

            summary = run_direct(settings, request, steps.start)
        else:
            from deployments.prefect_server import connect

            connect(settings)  # sets the environment that Prefect reads when it is imported
            from flows.claims import run_from_cli

            summary = run_from_cli(settings, request, lambda link: stderr.print(f"Run: {link}"), steps.start)
    show(summary.flat() | {"seconds": steps.seconds}, as_json, print_figures)


@app.command()
def metrics(revision: RevisionOption = None, as_json: JsonOption = False) -> None:
    """Show the headline figures, and verify or regenerate their export."""
    from hippo import audit

    show(audit.metrics(load_settings(), revision), as_json, print_figures)


@app.command()
def export(revision: RevisionOption = None, parquet: ParquetOption = False, as_json: JsonOption = False) -> None:
    """Write a revision's export again."""
    from hippo import audit

    result = audit.metrics(load_settings(), revision, parquet, again=True)
    show(result, as_json, lambda result: stdout.print(plain(result["export_path"]), soft_wrap=True))


@app.command()
def report(revision: RevisionOption = None, as_json: JsonOption = False) -> None:
    """Write one self-contained HTML page about a revision."""
    from hippo.exports.report import write_report

    result = {"report_path": write_report(load_settings(), revision)}
    show(result, as_json, lambda result: stdout.print(plain(result["report_path"]), soft_wrap=True))
