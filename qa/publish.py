"""A build's reports and page, from what its checkpoints measured.

Only a checkpoint's own run writes its measurements. The reports follow from all of them, so any run may write those.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from hippo.errors import HippoError
from hippo.storage import Store
from qa.causes import findings_of
from qa.config import Config
from qa.flags import Segment
from qa.history import PastBuild, attempt_key, read_model, read_results, result_key
from qa.outcome import Summary, write_markdown, write_report
from qa.reports.page import render_overview
from qa.results import Build, Result
from qa.sample import Sample, read_sample, write_sample
from qa.stages import ACROSS_STAGES, compare_stages, stages_before
from qa.waivers import apply_waivers, waive_symptoms

_MEASURED = "_measured.json"


@contextmanager
def attempt(store: Store, build: Build, checkpoint: str) -> Iterator[None]:
    """Mark the checkpoint as unfinished until it has a newer result, so that an error or a kill releases nothing."""
    store.write(attempt_key(build, checkpoint), datetime.now(UTC).isoformat().encode())
    try:
        yield
    except Exception:
        with suppress(HippoError, OSError):  # the store may be what failed
            if (past := PastBuild(store, build)).results:
                write_verdict(past)
        raise


def withdraw_attempt(store: Store, build: Build, checkpoint: str) -> None:
    store.write(attempt_key(build, checkpoint), b"")


def publish(store: Store, config: Config, build: Build, own: Result, sample: Sample | None) -> Summary:
    """Write, look again, and repeat if another checkpoint finished meanwhile: of two at once, one sees the other."""
    folder, name = build.folder, own.checkpoint
    write_sample(store, folder, name, sample)
    store.write(f"{folder}/data/{name}{_MEASURED}", own.model_dump_json().encode())
    measured = read_results(store, folder, _MEASURED)

    def samples(checkpoint: str) -> Sample | None:
        return sample if checkpoint == name else read_sample(store, folder, checkpoint)

    while True:
        written = read_results(store, folder)
        results = compare_stages(config, measured, samples, written)
        for result in results.values():
            _date_findings(store, result, written.get(result.checkpoint))
            apply_waivers(config.waivers, result)
        waive_symptoms(results)
        past = PastBuild(store, build)
        past.results = results
        for result in results.values():
            if result.checkpoint != name and result != written.get(result.checkpoint):
                store.write(result_key(build, result.checkpoint), result.model_dump_json(indent=1).encode())
        summary = write_report(store, folder, results[name], past.verdict)
        write_verdict(past, but_for=name)
        seen, measured = measured, read_results(store, folder, _MEASURED)
        if measured == seen:
            break
    summary.page_path = past.page_path
    summary.accepted = bool(summary.codes) and not _unaccepted(past, results[name])
    summary.flagged_later = {
        later.checkpoint: codes
        for later in results.values()
        if [each.checkpoint for each in stages_before(later, results)[-1:]] == [name]
        and (codes := [code for code in _unaccepted(past, later) if code in ACROSS_STAGES])
    }
    return summary


def write_verdict(past: PastBuild, but_for: str = "") -> None:
    """The page and every checkpoint's report open with the build's verdict."""
    for name, result in past.results.items():
        if name != but_for:
            write_markdown(past.store, past.build.folder, result, past.verdict)
    keys = {name: result_key(each.baseline, name) for name, each in past.results.items() if each.baseline}
    baselines = {name: found for name, key in keys.items() if (found := read_model(past.store, key, Result))}
    past.store.write(past.page_key, render_overview(past.build, past.verdict, past.results, baselines).encode())


def _unaccepted(past: PastBuild, result: Result) -> list[str]:
    found = (each for each in findings_of(result, past.acceptance) if each.flag in result.flags)
    return list(dict.fromkeys(each.flag.code for each in found if not (each.accepted or each.segment.waived)))


def _date_findings(store: Store, result: Result, last_attempt: Result | None) -> None:
    """A finding that the build before had too keeps the month and the size with which it began."""
    if not result.flags:
        return
    previous = read_model(store, result_key(result.previous, result.checkpoint), Result) if result.previous else None
    for flag in result.flags:
        before = [
            (earlier, each) for earlier in (previous, last_attempt) if earlier for each in earlier.flags
            if each.code == flag.code
        ]  # fmt: skip
        flag.since = next((each.since or earlier.month for earlier, each in before), result.month)
        for segment in flag.segments:
            same = ((earlier, old) for earlier, each in before for old in each.segments if _is_same(old, segment))
            earlier, old = next(same, (result, segment))
            segment.since, segment.first_size = old.since or earlier.month, old.first_size or old.size


def _is_same(old: Segment, new: Segment) -> bool:
    """One place can have several findings of a flag: of its rows, and of each of its columns."""
    measure = not (old.size and new.size) or old.size.of == new.size.of
    return old.is_at(new) and measure and (not old.columns or bool(set(old.columns) & set(new.columns)))
