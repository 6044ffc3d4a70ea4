"""The command tree, and the one place where errors become exit codes."""

import typer

from hippo.errors import HippoError, safe_errors
from hippo_cli import audit, db, ledger, qa, stack
from hippo_cli.output import plain, stderr

app = typer.Typer(
    help="An exact, auditable pharmacy-claims ledger, and QA checkpoints for rate builds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(ledger.app)
app.add_typer(audit.app)
app.add_typer(stack.app)
app.add_typer(db.app, name="db")
app.add_typer(qa.app, name="qa")


def main() -> None:
    try:
        with safe_errors():
            app()
    except HippoError as error:
        stderr.print(plain(f"Error: {error}"), style="red")
        raise SystemExit(error.exit_code) from None
