"""A build's reports and page, from what its checkpoints measured.

Only a checkpoint's own run writes its measurements. The reports follow from all of them, so any run may write those.
"""

from datetime import UTC, datetime

from hippo.errors import ConfigError
from hippo.settings import Settings
from hippo.storage import Store
from qa.causes import find_causes
from qa.config import Config, report_store
from qa.history import Acceptance, PastBuild, acceptance_key, find_named, read_model, read_results
from qa.outcome import Summary, write_report
from qa.reports.page import render_overview
from qa.results import Build, Result, Row
from qa.sample import Sample, write_sample
from qa.stages import ACROSS_STAGES, compare_stages, stages_before
from qa.waivers import apply_waivers

PAGE = "overview.html"
_MEASURED = "_measured.json"


def publish(store: Store, config: Config, build: Build, own: Result, sample: Sample | None) -> Summary:
    """Write, look again, and repeat if another checkpoint finished meanwhile: of two at once, one sees the other."""
    folder, name = build.folder, own.checkpoint
    write_sample(store, folder, name, sample)
    store.write(f"{folder}/data/{name}{_MEASURED}", own.model_dump_json().encode())
    measured = read_results(store, folder, _MEASURED)
    while True:
        results, written = compare_stages(measured), read_results(store, folder)
        for result in results.values():
            apply_waivers(config.waivers, result)
            if result.checkpoint != name and result != written.get(result.checkpoint):
                write_report(store, folder, result)
        summary = write_report(store, folder, results[name])
        _write_page(store, build, results)
        seen, measured = measured, read_results(store, folder, _MEASURED)
        if measured == seen:
            break
    summary.page_path = store.url(f"{folder}/{PAGE}")
    summary.causes = [str(cause) for cause in find_causes(results)]
    summary.flagged_later = {
        later.checkpoint: codes
        for later in results.values()
        if [each.checkpoint for each in stages_before(later, results)[-1:]] == [name]
        and (codes := [flag.code for flag in later.flags if flag.code in ACROSS_STAGES and not flag.waived])
    }
    return summary


def has_figures(store: Store, build: Build, checkpoint: str) -> bool:
    result = read_model(store, f"{build.folder}/{checkpoint}_result.json", Result)
    return bool(result and result.row_count)


def accept_build(settings: Settings, name: str, reason: str) -> Row:
    """Let a build be the next one's baseline despite its flags. Comparisons no longer reach past it."""
    if not reason.strip():
        raise ConfigError("Say why the build's changes are right: --reason TEXT.")
    store = report_store(settings)
    past = find_named(store, name)
    if past.status == "failed":
        raise ConfigError(f"{name} failed, so it can't be a baseline. Mend it, or waive the flag, and check it again.")
    acceptance = Acceptance(reason=reason.strip(), actor=settings.actor_name, at=datetime.now(UTC), flags=past.changes)
    store.write(acceptance_key(past.build), acceptance.model_dump_json(indent=1).encode())
    _write_page(store, past.build, past.results)
    return past.listing() | {"accepted_flags": acceptance.flags}


def _write_page(store: Store, build: Build, results: dict[str, Result]) -> None:
    keys = {name: f"{each.baseline.folder}/{name}_result.json" for name, each in results.items() if each.baseline}
    baselines = {name: result for name, key in keys.items() if (result := read_model(store, key, Result))}
    page = render_overview(build, results, baselines, PastBuild(store, build).acceptance)
    store.write(f"{build.folder}/{PAGE}", page.encode())
