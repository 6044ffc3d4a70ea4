"""A run's steps and their order, from which `--direct`, the flow and the DAG's task graph are made."""

from collections.abc import Callable
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

from hippo.request import KINDS, Kind, RunRequest
from hippo.settings import Settings


class Step(NamedTuple):
    name: str
    description: str
    outcome: str = ""  # a log line, formatted with the step's result unless that is None
    kind: Kind | None = None  # what a staging step stages

    @property
    def function(self) -> Callable[..., Any]:
        # Imported late, because Airflow parses the DAG far more often than it runs it.
        return getattr(import_module("hippo.pipeline"), "stage_source" if self.kind else self.name)

    def run(self, settings: Settings, run_key: str, request: RunRequest | None = None) -> Any:
        """Only the first step takes the request. It stores it for the others."""
        arguments = [request] if self == FIRST else [self.kind] if self.kind else []
        return self.function(settings, run_key, *arguments)


FIRST = Step("freeze_manifest", "List the run's files and keep a copy of each.", "Listed and copied {:,} files.")
PUBLISH = Step("reconcile_validate_publish", "Publish a revision, in one transaction.", "The ledger is at revision {}.")
EXPORT = Step("export_metrics", "Write the revision's files.", "Exported to {}.")
# Runs even if another step has failed.
LAST = Step("finalize_run", "Report what the run did, or fail with its error.")

# The phases run in order. The steps of a phase may run side by side.
PHASES = (
    [FIRST],
    [
        Step(f"stage_{kind}", f"Read and validate the new files of {kind}.", "Staged {:,} new records.", kind)
        for kind in KINDS
    ],
    [PUBLISH],
    [EXPORT],
    [LAST],
)
STEPS = {step.name: step for step in chain(*PHASES)}
# Without an orchestrator, the staging steps are one, so that they share the cores.
DIRECT = (FIRST, Step("stage_files", "Read and validate all new files."), PUBLISH, EXPORT, LAST)
