"""The steps of a run. The flows, the DAG and `--direct` all call these.

Each takes the orchestrator's run ID and passes on only IDs and counts. Each can be repeated safely.
"""

from collections.abc import Callable
from uuid import uuid4

from hippo.alerts import Alert
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.errors import DataError, HippoError, safe_errors
from hippo.exports.prune import disk_warnings, export_and_prune
from hippo.ledger import announcements, refusal, retention, runs, stage, summary
from hippo.ledger.freeze import freeze
from hippo.ledger.publish import publish
from hippo.ledger.readings import Reading
from hippo.ledger.summary import RunSummary
from hippo.notify import CLAIMS_RUN, Notifier
from hippo.request import Kind, RunRequest
from hippo.settings import Settings
from hippo.steps import DIRECT


def freeze_manifest(settings: Settings, run_key: str, request: RunRequest) -> int:
    """Returns the number of files."""
    with runs.step(settings, run_key, "freeze_manifest"):
        ensure_schema(settings)
        with transaction(settings) as db:
            run = runs.start(db, run_key, request)
        if run.freeze_order is None:
            freeze(settings, run)
        with transaction(settings) as db:
            return runs.get(db, run_key).files


def stage_source(settings: Settings, run_key: str, kind: Kind) -> int:
    """Stage one kind on this machine's cores. Returns the number of records. Publication names unreadable files."""
    with runs.step(settings, run_key, f"stage_{kind}"):
        return _records(settings, run_key, stage.stage_all(settings, _unstaged_for(settings, run_key, kind)))


def stage_files(settings: Settings, run_key: str) -> int:
    """`stage_source` for all kinds at once."""
    with runs.step(settings, run_key, "stage_files"):
        return _records(settings, run_key, stage.stage_all(settings, _unstaged(settings, run_key)))


def pending_batches(settings: Settings, run_key: str, kind: Kind) -> list[list[int]]:
    """The work of `stage_source` as lists of file IDs, for `stage_batch` on any number of machines."""
    with runs.step(settings, run_key, f"stage_{kind}"):
        files = _unstaged_for(settings, run_key, kind)
        return [[file.id for file in batch] for batch in stage.batches(files)]


def stage_batch(settings: Settings, run_key: str, file_ids: list[int]) -> int:
    with runs.step(settings, run_key, "stage_batch"):
        wanted = set(file_ids)
        files = [file for file in _unstaged(settings, run_key) if file.id in wanted]
        return _records(settings, run_key, stage.stage_batch(settings, files))


def reconcile_validate_publish(settings: Settings, run_key: str) -> int | None:
    """Returns the revision, unless this is a dry run."""
    with runs.step(settings, run_key, "reconcile_validate_publish"), retention.cleaning_up(settings):
        return publish(settings, run_key)


def new_revision(settings: Settings, run_key: str) -> int | None:
    """The revision that the run made, if it made one."""
    with transaction(settings) as db:
        return runs.new_revision(db, run_key)


def published_summary(settings: Settings, run_key: str) -> RunSummary | None:
    """Of a run that made a revision, whether or not it finished. Raises if the ledger doesn't know the run."""
    with transaction(settings) as db:
        runs.get(db, run_key)
        return summary.of_run(db, run_key) if runs.new_revision(db, run_key) else None


def export_metrics(settings: Settings, run_key: str) -> str | None:
    """Returns where the export is, unless the run asked for none."""
    with runs.step(settings, run_key, "export_metrics"):
        with transaction(settings) as db:
            run = runs.get(db, run_key)
            revision = runs.published_revision(db, run)
        if run.request.dry_run:
            return None
        if revision is None:
            raise DataError(f"Run {run_key} has published nothing to export. Start a new run.")
        if not run.request.export:
            return None
        path = export_and_prune(settings, revision, parquet=run.request.parquet, lake_only=run.request.lake_only)
        with transaction(settings) as db:
            runs.record_export(db, run, path)
        return path


def finalize_run(settings: Settings, run_key: str) -> RunSummary:
    """Raises the run's persisted failure unless it has published and exported.

    It also raises, with the summary in the error's `summary`, after a quarantine and for a dry run that would fail.
    """
    ensure_schema(settings)
    with transaction(settings) as db:
        runs.require_complete(db, run_key)
        foretold, failure = runs.preview(db, run_key) or (None, None)
        result = RunSummary(**foretold) if foretold else summary.of_run(db, run_key)
    if result.export_path:
        with safe_errors():
            result.notes += disk_warnings(settings, result.revision)
    if failure := failure or (refusal.of_quarantine(result.quarantined) if result.quarantined else None):
        raise _with_summary(failure, result)
    return result


def run_direct(settings: Settings, request: RunRequest, on_step: Callable[[str], object] | None = None) -> RunSummary:
    """All the steps in sequence, with no orchestrator. `on_step` hears each step's name as it starts."""
    run_key = f"direct-{uuid4()}"

    def run_steps() -> RunSummary:
        for step in DIRECT:
            if on_step:
                on_step(step.name)
            result = step.run(settings, run_key, request)
        return result

    notifier = Notifier(settings, CLAIMS_RUN, run_key)
    with announcements.sending_alerts(notifier, run_key):
        return notifier.watch(run_steps)


def _unstaged(settings: Settings, run_key: str) -> list[Reading]:
    with transaction(settings) as db:
        run = runs.get(db, run_key)
        manifest, refused = runs.manifest(db, run), runs.unreadable_files(db, run)  # whose bytes may be gone
    return runs.distinct([item for item in manifest if not (item.staged or item.withdrawn or item.file.id in refused)])


def _unstaged_for(settings: Settings, run_key: str, kind: Kind) -> list[Reading]:
    kinds = (kind, "nadac") if kind == "pharmacies" else (kind,)  # reference data shares a step
    return [file for file in _unstaged(settings, run_key) if file.kind in kinds]


def _records(settings: Settings, run_key: str, staged: stage.Staged) -> int:
    if staged.errors:
        with transaction(settings) as db:
            runs.record_unreadable(db, run_key, staged.errors)
    return staged.records


def _with_summary(error: HippoError, result: RunSummary) -> HippoError:
    error.summary = result
    if result.dry_run:
        error.reword(f"This dry run published nothing. The run would end with:\n{error}")
        return runs.skip_notification(error)
    title = f"Files quarantined: {len(result.quarantined):,}"
    quarantine = Alert(kind="file.quarantined", title=title, message=str(error), matter=result.run_key)
    vars(error)["alerts"] = [quarantine, *result.alerts]
    return error
