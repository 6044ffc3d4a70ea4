"""Prefect logs a failure up to four times, as a Python repr and with a traceback. Users need it once, as text."""

import logging

from hippo.errors import HippoError


def show_errors_once() -> None:
    logging.getLogger("prefect.flow_runs").addFilter(_tidy_flow_record)
    logging.getLogger("prefect.task_runs").addFilter(_tidy_task_record)


def _tidy_flow_record(record: logging.LogRecord) -> bool:
    if error := _hippo_error(record):
        record.msg, record.args, record.exc_info = "%s", (str(error),), None
        record.is_hippo_error = True
        # A deployment's process logs the error again as it exits.
        run, pages = getattr(record, "flow_run_id", None), vars(error).setdefault("logged_for", set())
        if run in pages:
            return False
        pages.add(run)
    elif str(record.msg).startswith("Finished in state Failed("):
        record.msg, record.args = "Finished in state Failed", ()
    return True


def _tidy_task_record(record: logging.LogRecord) -> bool:
    """A task's error goes on to its flow, which logs it on the same page."""
    if _hippo_error(record):
        return False
    if isinstance(record.args, tuple) and any(isinstance(value, HippoError) for value in record.args):  # a retry
        record.msg = str(record.msg).replace("%r", "%s")
    return _tidy_flow_record(record)


def _hippo_error(record: logging.LogRecord) -> HippoError | None:
    error = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
    return error if isinstance(error, HippoError) else None
