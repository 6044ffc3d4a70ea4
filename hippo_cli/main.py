"""The command tree, and the one place where errors become exit codes."""

import atexit
import gc
import os
import sys
from itertools import takewhile
from typing import Annotated

import typer

from hippo import interpreter
from hippo.errors import ConfigError, HippoError, safe_errors
from hippo_cli import audit, books, db, feeds, ledger, qa, queries, retention, stack
from hippo_cli.output import ignore_closed_pipes, plain, print_json_error, stderr

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(ledger.app)
app.add_typer(audit.app)
app.add_typer(books.app)
app.add_typer(retention.app)
app.add_typer(feeds.app)
app.add_typer(queries.app)
app.add_typer(stack.app)
app.add_typer(db.app, name="db")
app.add_typer(qa.app, name="qa")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hippo {version('hippo-pipeline')}")
        raise typer.Exit


@app.callback()
def hippo(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Reconcile partners' pharmacy claims to the cent, and check a rate build before you release it."""


def main() -> None:
    # Arrow imports NumPy, whose algebra we never use. It would start a thread for each core, and reserve 40 MB for it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator holds more memory, is slower to get it, and takes 1 GiB of any `ulimit -v` at once.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    interpreter.tune()
    atexit.register(gc.freeze)  # or Python searches every object for cycles on its way out, which takes 0.1 s
    ignore_closed_pipes()
    as_json = "--json" in takewhile(lambda word: word != "--", sys.argv[1:])
    try:
        with safe_errors():
            app()
    except HippoError as error:
        stderr.print(plain(f"Error: {error}"), style="red")
        if as_json:
            print_json_error(error)
        raise SystemExit(error.exit_code) from None
    except SystemExit as stop:
        # Typer prints a mistake in the arguments itself, and exits while it handles it.
        if as_json and stop.code and hasattr(mistake := stop.__context__, "format_message"):
            print_json_error(ConfigError(mistake.format_message()))  # type: ignore[union-attr]
        raise
