"""The steps of a QA run. Each can be repeated: a retry overwrites its own report."""

from typing import Any
from uuid import uuid4

from hippo.settings import Settings
from hippo.storage import Store
from qa import builds
from qa.checks import check_table
from qa.compare import compare_baseline, compare_checkpoints
from qa.config import load_config, report_store
from qa.history import find_baseline, read_results
from qa.outcome import Outcome, Summary, write_report
from qa.reports.page import render_overview
from qa.request import QaRequest
from qa.results import Build, Result
from qa.wording import listed

PAGE = "overview.html"


def run_direct(settings: Settings, **parameters: Any) -> Outcome:
    """The steps in sequence. Raises `QaFailed`, once every report is written, if one of them fails the run."""
    request = QaRequest.parse(**parameters)
    build = find_build(settings, request, uuid4().hex[:12])
    summaries = [run_checkpoint(settings, request, build, checkpoint) for checkpoint in request.checkpoints]
    return Outcome(summaries=summaries, strict=request.strict).accepted()


def find_build(settings: Settings, request: QaRequest, new_id: str) -> Build:
    return builds.find_build(report_store(settings), request, new_id)


def run_checkpoint(settings: Settings, request: QaRequest, build: Build, checkpoint: str) -> Summary:
    config, store = load_config(), report_store(settings)
    baseline, why_none = find_baseline(store, build, checkpoint, request.baseline)
    result = check_table(settings, config, request, checkpoint)
    result.build = build
    if baseline and result.row_count:
        compare_baseline(result, baseline, config.thresholds)
    else:
        result.notes.append(f"Not compared with a baseline: {why_none or 'this table gave no figures'}.")
    result.header = _header(result, build) | result.header
    # What this run is about to check again may be stale, so it is no measure for this checkpoint.
    pending = request.checkpoints[request.checkpoints.index(checkpoint) :]
    return _publish(store, build, result, pending)


def _header(result: Result, build: Build) -> dict[str, str]:
    baseline = result.baseline
    return {
        "Version": build.version,
        "Sub-version": build.sub_version,
        "Schema": build.schema_name + build.version,
        "Checkpoint": result.checkpoint,
        "Provider types": ", ".join(build.provider_types),
        "Payer filter": listed(build.filter_payer_ids, 50) or "all",
        "Build": build.build_id,
        "Baseline": f"{baseline.build_id} ({baseline.version}, {baseline.sub_version})" if baseline else "none",
    }


def _publish(store: Store, build: Build, measured: Result, pending: tuple[str, ...]) -> Summary:
    """Write, look again, and repeat if another checkpoint finished meanwhile: of two at once, one sees the other."""
    others = _other_results(store, build, pending)
    while True:
        result = measured.model_copy(update={"flags": [*measured.flags], "notes": [*measured.notes]})
        compare_checkpoints(result, others)
        summary = write_report(store, build.folder, result)
        _write_page(store, build, others | {result.checkpoint: result})
        seen, others = others, _other_results(store, build, pending)
        if others == seen:
            return summary.model_copy(update={"page_path": store.url(f"{build.folder}/{PAGE}")})


def _other_results(store: Store, build: Build, pending: tuple[str, ...]) -> dict[str, Result]:
    return {name: result for name, result in read_results(store, build.folder).items() if name not in pending}


def _write_page(store: Store, build: Build, results: dict[str, Result]) -> None:
    folders = {name: result.baseline.folder for name, result in results.items() if result.baseline}
    earlier = {folder: read_results(store, folder) for folder in set(folders.values())}
    baselines = {name: earlier[folder][name] for name, folder in folders.items() if name in earlier[folder]}
    store.write(f"{build.folder}/{PAGE}", render_overview(build, results, baselines).encode())
