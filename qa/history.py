"""Earlier results, read back from the `_result.json` files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pydantic import ValidationError

from hippo.errors import ConfigError
from hippo.storage import Store
from qa.builds import payer_filter, started
from qa.request import CHECKPOINTS, DEMO_SCHEMA
from qa.results import Build, Result, Row, Status, worst

_RESULT_KEY = re.compile(rf"(cld_[^/]+_\d{{8}}T\d{{6}}Z)/({'|'.join(CHECKPOINTS)})_result\.json")


@dataclass(frozen=True)
class BuildResults:
    build: Build
    results: dict[str, Result]

    @property
    def status(self) -> Status:
        return worst(result.status for result in self.results.values())


def read_results(store: Store, folder: str) -> dict[str, Result]:
    """A build's results so far, in checkpoint order. A damaged file counts as absent, so it can't stop later QA."""
    results = {}
    for checkpoint in CHECKPOINTS:
        with suppress(ValidationError):
            results[checkpoint] = Result.model_validate_json(store.read(f"{folder}/{checkpoint}_result.json") or b"")
    return results


def past_builds(store: Store, folder_pattern: str = "", before: str | None = None) -> Iterator[BuildResults]:
    """Newest first, each read only when it is reached."""
    folders = {found[1] for entry in store.list() if (found := _RESULT_KEY.fullmatch(entry.key))}
    for folder in sorted(folders, key=started, reverse=True):
        if folder_pattern in folder and (before is None or started(folder) < started(before)):
            results = read_results(store, folder)
            if build := next((result.build for result in results.values()), None):
                yield BuildResults(build, results)


def find_baseline(store: Store, build: Build, checkpoint: str, named: str | None) -> tuple[Result | None, str]:
    """The result to compare with, or None and the reason."""
    if named:
        baseline = _named_build(store, build, named)
        result = baseline.results.get(checkpoint)
        if result is None or not result.row_count:
            return None, f"the baseline {named} has no figures for {checkpoint}"
        return result, ""
    reason = "no earlier build has the same schema prefix and filters"
    for earlier in past_builds(store, f"_{payer_filter(build.filter_payer_ids)}_", before=build.folder):
        if _lineage(earlier.build) == _lineage(build):
            if earlier.status != "failed" and checkpoint in earlier.results:
                return earlier.results[checkpoint], ""
            reason = f"each earlier build with the same schema prefix and filters failed, or has no {checkpoint} yet"
    return None, reason


def list_builds(store: Store, limit: int) -> list[Row]:
    return [
        past.build.model_dump()
        | {
            "started": started(past.build.folder),
            "status": past.status,
            "checkpoints": {name: result.status for name, result in past.results.items()},
            "path": store.url(past.build.folder),
        }
        for past in islice(past_builds(store), limit)
    ]


def _named_build(store: Store, build: Build, name: str) -> BuildResults:
    """Several builds may bear one ID: take the latest with this build's schema prefix and filters, else the latest."""
    fallback = None
    for other in past_builds(store):
        if name in (other.build.build_id, other.build.folder) and other.build.folder != build.folder:
            if _lineage(other.build) == _lineage(build):
                return other
            if other.build.schema_name != DEMO_SCHEMA:
                fallback = fallback or other
    if fallback is None:
        raise ConfigError(f"No other build, demos aside, has the ID {name!r}. `hippo qa history` lists the baselines.")
    return fallback


def _lineage(build: Build) -> tuple[object, ...]:
    return build.schema_name, build.provider_types, build.filter_payer_ids
