"""The steps of a QA run. Each can be repeated: a retry overwrites its own report."""

from itertools import chain, takewhile
from typing import Any
from uuid import uuid4

from hippo.settings import Settings
from hippo.storage import Store
from qa import builds
from qa.causes import no_baseline_flag
from qa.checks import check_table
from qa.config import load_config, report_store
from qa.history import Baselines, PastBuild, acceptance_key, earlier_builds, find_baselines, has_figures, same_release
from qa.outcome import Outcome, Summary
from qa.publish import attempt, publish, withdraw_attempt
from qa.request import NO_BASELINE, QaRequest
from qa.results import Build, Result
from qa.tables import located
from qa.wording import listed


def run_direct(settings: Settings, **parameters: Any) -> Outcome:
    """The steps in sequence. Raises `QaFailed`, once every report is written, if one of them fails the run."""
    request = QaRequest.parse(**parameters)
    build = find_build(settings, request, uuid4().hex[:12])
    summaries = [run_checkpoint(settings, request, build, checkpoint) for checkpoint in request.checkpoints]
    return Outcome(summaries=summaries, strict=request.strict).checked()


def find_build(settings: Settings, request: QaRequest, new_id: str) -> Build:
    return builds.find_build(report_store(settings), located(settings, request), new_id)


def run_checkpoint(settings: Settings, request: QaRequest, build: Build, checkpoint: str) -> Summary:
    config, store = load_config(), report_store(settings)
    with attempt(store, build, checkpoint):
        earlier = earlier_builds(store, build)
        baselines = find_baselines(store, build, checkpoint, request.baseline, earlier)
        result, sample = check_table(settings, config, request, checkpoint, baselines)
    if any(flag.code == "missing_table" for flag in result.flags) and has_figures(PastBuild(store, build), checkpoint):
        result.notes.append(f"The figures from when the table existed are still in {build.folder}.")
        withdraw_attempt(store, build, checkpoint)
        build = builds.with_spare_folder(store, build)
    result.build = build
    result.previous = next((past.build for past in earlier if has_figures(past, checkpoint)), None)
    _record_baselines(result, baselines, request)
    result.header = _header(result, build) | result.header
    _carry_acceptance(store, build, result, earlier)
    summary = publish(store, config, build, result, sample)
    # What this run is about to check again may be stale, so it says nothing yet.
    for pending in request.checkpoints:
        summary.flagged_later.pop(pending, None)
    return summary


def _record_baselines(result: Result, baselines: Baselines, request: QaRequest) -> None:
    result.first_build = request.baseline == NO_BASELINE
    if baselines.nearest and result.row_count:
        result.baseline = baselines.nearest.build
        for further in baselines.trend[1:][-1:]:
            result.header["Also compared with"] = _described(further.build)
    elif result.row_count and not result.first_build:
        result.no_baseline = baselines.why_none
    if why := result.no_baseline or ("" if result.baseline else baselines.why_none or "this table gave no figures"):
        result.notes.append(f"Not compared with a baseline: {why}.")
    if result.no_baseline and request.strict:
        result.flags.append(no_baseline_flag(result))


def _carry_acceptance(store: Store, build: Build, result: Result, earlier: list[PastBuild]) -> None:
    """What was accepted holds when that version and month are checked again, as a retried CI job does.

    It also holds next month, if other causes kept its build from becoming the baseline.
    """

    def had_the_same_baseline(past: PastBuild) -> bool:
        own = past.results.get(result.checkpoint)
        return bool(own and own.baseline == result.baseline and past.why_no_baseline)

    since_the_baseline = takewhile(lambda past: result.baseline not in (past.build, None), earlier)
    again = [past for past in earlier if same_release(past.build, build)]
    given = (past.acceptance for past in chain(again, filter(had_the_same_baseline, since_the_baseline)))
    if acceptance := next(filter(None, given), None):
        store.create(acceptance_key(build), acceptance.model_dump_json(indent=1).encode())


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
