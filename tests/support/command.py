"""Run the `hippo` command in this process, which saves the second that a new one spends on imports."""

import io
import logging
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from hippo.db import idle
from hippo_cli import output
from hippo_cli.main import main

HIPPO = [Path(sys.executable).with_name("hippo")]
ROLES = {"HIPPO_DATABASE_URL": "writer", "HIPPO_MIGRATION_URL": "owner", "HIPPO_READER_URL": "reader"}


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str


def run_here(arguments, environment, cwd=None):
    """Not for a command that calls Prefect, which reads its settings once in a process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        mock.patch.dict(os.environ, {"COLUMNS": "80"} | {name: str(value) for name, value in environment.items()}),
        mock.patch.object(sys, "argv", ["hippo", *map(str, arguments)]),
        mock.patch.object(output, "_printed_json", False),
        mock.patch.object(output.stdout, "_width", None),  # Rich kept the COLUMNS that it saw when imported
        mock.patch.object(output.stderr, "_width", None),
        mock.patch.object(logging.root, "handlers", []),  # pytest's would hide what a library logs to standard error
        mock.patch.object(os, "execve", side_effect=AssertionError("This command needs a process of its own.")),
        chdir(cwd or "."),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            main()
        except SystemExit as ending:
            return Result(ending.code, stdout.getvalue(), stderr.getvalue())
        finally:
            idle.close_all()  # as the end of a process does


def environment_of(settings):
    urls = {name: getattr(settings, name.removeprefix("HIPPO_").lower()) for name in ROLES}
    return {"HIPPO_HOME": str(settings.home)} | {name: url.get_secret_value() for name, url in urls.items() if url}
