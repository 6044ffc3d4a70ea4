"""Commands that load the ledger and get figures out of it."""

from typing import Annotated

import typer

from hippo.errors import HippoError
from hippo.request import RunRequest
from hippo_cli.calls import call_on_prefect
from hippo_cli.figures import print_figures
from hippo_cli.options import with_flags
from hippo_cli.output import JsonOption, load_settings, plain, show, stdout
from hippo_cli.progress import step_progress

app = typer.Typer()

RevisionOption = Annotated[int | None, typer.Option(metavar="N", help="Use this revision. The default is the latest.")]
LakeOnlyOption = Annotated[bool, typer.Option("--lake-only", help="Update the lake, and write no CSVs.")]
ParquetOption = Annotated[bool, typer.Option("--parquet", help="Also export typed Parquet, with claim-level rows.")]


@app.command()
@with_flags(RunRequest)
def run(
    request: RunRequest,
    direct: Annotated[bool, typer.Option("--direct", help="Run the same steps without Prefect.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Load partners' files and a pharmacy list, publish them as a new revision, and export it."""
    settings = load_settings()
    request.check_source()
    try:
        with step_progress() as steps:
            if direct:
                from hippo.pipeline import run_direct

                summary = run_direct(settings, request, steps.start)
            else:
                summary = call_on_prefect(settings, "flows.claims:claims_pipeline", dict(request), "Run", steps.start)
    except HippoError as error:
        if error.summary:
            show(error.summary.flat() | {"seconds": steps.seconds}, as_json, print_figures)
        raise
    show(summary.flat() | {"seconds": steps.seconds}, as_json, print_figures)


@app.command()
def metrics(
    revision: RevisionOption = None,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed's figures, with no export.")] = None,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Only this month's, with no export.")] = None,
    lake_only: LakeOnlyOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show the headline figures. Also writes their export if it is missing or damaged."""
    from hippo import audit

    settings = load_settings()
    if month:
        show(audit.month_metrics(settings, month, revision, feed), as_json, print_figures)
    elif feed:
        show(audit.feed_status(settings, feed, revision), as_json, print_figures)
    else:
        show(audit.metrics(settings, revision, lake_only=lake_only), as_json, print_figures)


@app.command()
def export(
    revision: RevisionOption = None,
    parquet: ParquetOption = False,
    lake_only: LakeOnlyOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a revision's export again."""
    from hippo import audit

    result = audit.metrics(load_settings(), revision, parquet, again=True, lake_only=lake_only)
    show(result, as_json, lambda result: stdout.print(plain(result["export_path"]), soft_wrap=True))


@app.command()
def report(revision: RevisionOption = None, as_json: JsonOption = False) -> None:
    """Write a revision's report, as one self-contained HTML page."""
    from hippo.report import write_report

    result = {"report_path": write_report(load_settings(), revision)}
    show(result, as_json, lambda result: stdout.print(plain(result["report_path"]), soft_wrap=True))
