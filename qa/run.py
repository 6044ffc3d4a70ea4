"""The steps of a QA run. Each can be repeated: a retry overwrites its own report."""

from typing import Any
from uuid import uuid4

from hippo.settings import Settings
from qa import builds
from qa.checks import check_table
from qa.config import load_config, report_store
from qa.history import Baselines, find_baselines
from qa.outcome import Outcome, Summary
from qa.publish import has_figures, publish
from qa.request import QaRequest
from qa.results import Build, Result
from qa.tables import located
from qa.wording import listed


def run_direct(settings: Settings, **parameters: Any) -> Outcome:
    """The steps in sequence. Raises `QaFailed`, once every report is written, if one of them fails the run."""
    request = QaRequest.parse(**parameters)
    build = find_build(settings, request, uuid4().hex[:12])
    summaries = [run_checkpoint(settings, request, build, checkpoint) for checkpoint in request.checkpoints]
    return Outcome(summaries=summaries, strict=request.strict).accepted()


def find_build(settings: Settings, request: QaRequest, new_id: str) -> Build:
    return builds.find_build(report_store(settings), located(settings, request), new_id)


def run_checkpoint(settings: Settings, request: QaRequest, build: Build, checkpoint: str) -> Summary:
    config, store = load_config(), report_store(settings)
    baselines = find_baselines(store, build, checkpoint, request.baseline)
    result, sample = check_table(settings, config, request, checkpoint, baselines)
    if any(flag.code == "missing_table" for flag in result.flags) and has_figures(store, build, checkpoint):
        result.notes.append(f"The figures from when the table existed are still in {build.folder}.")
        build = builds.set_aside(store, build)
    result.build = build
    _record_baselines(result, baselines)
    result.header = _header(result, build) | result.header
    summary = publish(store, config, build, result, sample)
    # What this run is about to check again may be stale, so it says nothing yet.
    for pending in request.checkpoints:
        summary.flagged_later.pop(pending, None)
    return summary


def _record_baselines(result: Result, baselines: Baselines) -> None:
    if not baselines.nearest or not result.row_count:
        result.notes.append(f"Not compared with a baseline: {baselines.why_none or 'this table gave no figures'}.")
        return
    result.baseline = baselines.nearest.build
    for further in baselines.results[1:]:
        result.header["Also compared with"] = _described(further.build)


def _header(result: Result, build: Build) -> dict[str, str]:
    return {
        "Version": build.version,
        "Sub-version": build.sub_version,
        "Schema": build.schema_name + build.version,
        "Checkpoint": result.checkpoint,
        "Provider types": ", ".join(build.provider_types),
        "Payer filter": listed(build.filter_payer_ids, 50) or "all",
        "Build": build.build_id,
        "Baseline": _described(result.baseline),
    }


def _described(build: Build | None) -> str:
    return f"{build.build_id} ({build.version}, {build.sub_version})" if build else "none"
