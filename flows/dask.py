"""Staging on a Dask cluster, whose workers share only the database and the retained store."""

from prefect.futures import wait

from flows.steps import run_step, step_task
from hippo import pipeline
from hippo.errors import ConfigError, TransientError
from hippo.request import Kind
from hippo.settings import Settings


def stage_on_dask(scheduler: str, run_key: str, kind: Kind) -> int:
    try:
        from distributed import KilledWorker
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise ConfigError("HIPPO_DASK_SCHEDULER needs Hippo's `dask` extra. Install it, or unset that.") from None

    batches = run_step(pipeline.pending_batches, run_key, kind)
    if not batches:
        return 0
    task = step_task(stage_batch)
    try:
        with DaskTaskRunner(address=scheduler) as runner:
            futures = [runner.submit(task, {"args": (run_key, batch), "kwargs": {}}) for batch in batches]
            # Even after one has failed, so that what the others stage is kept for the next run.
            wait(futures)
            return sum(future.result() for future in futures)
    except (OSError, KilledWorker) as error:
        raise TransientError(
            f"The Dask cluster at {scheduler} failed ({type(error).__name__}). "
            "Nothing is lost: check its scheduler and workers, then run again."
        ) from None


def stage_batch(settings: Settings, run_key: str, file_ids: list[int]) -> int:
    # With the defaults, a worker would start an empty ledger of its own.
    if not (settings.database_url and settings.retained_url):
        raise ConfigError("Each Dask worker needs the ledger's HIPPO_DATABASE_URL and HIPPO_RETAINED_URL.")
    return pipeline.stage_batch(settings, run_key, file_ids)
