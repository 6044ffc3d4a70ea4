"""Earlier results, read back from the `_result.json` files, and the choice of baselines among them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hippo.errors import ConfigError
from hippo.storage import Store
from qa.approvals import Acceptance
from qa.builds import payer_filter, started
from qa.causes import findings_of
from qa.flags import Place
from qa.request import NO_BASELINE, is_synthetic
from qa.results import Build, Result, Row, Status, in_stage_order, worst
from qa.verdict import Verdict, decide
from qa.wording import month_name

M = TypeVar("M", bound=BaseModel)
_RESULT_KEY = re.compile(r"(cld_[^/]+_\d{8}T\d{6}Z)/([a-z0-9_]+)_result\.json")
_FURTHEST_BACK = 3
_READERS = 8  # on S3, each read waits for the network


class _Heading(BaseModel):
    build: Build


@dataclass
class PastBuild:
    store: Store
    build: Build

    @cached_property
    def results(self) -> dict[str, Result]:
        return read_results(self.store, self.build.folder)

    @property
    def status(self) -> Status:
        return worst(result.status for result in self.results.values())

    @cached_property
    def acceptance(self) -> Acceptance | None:
        return read_model(self.store, acceptance_key(self.build), Acceptance)

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.results, self.acceptance, [name for name in self.results if self._is_unfinished(name)])

    def _is_unfinished(self, checkpoint: str) -> bool:
        started_at = self.store.read(attempt_key(self.build, checkpoint))
        return bool(started_at and started_at.decode() > self.results[checkpoint].checked_at.isoformat())

    @property
    def page_key(self) -> str:
        return f"{self.build.folder}/overview.html"

    @property
    def page_path(self) -> str:
        return self.store.url(self.page_key)

    @property
    def why_no_baseline(self) -> str | None:
        """None if it can be one. A waiver releases a change, but only an acceptance says that the change is right."""
        if self.status == "failed":
            return "failed"
        findings = (each for result in self.results.values() for each in findings_of(result, self.acceptance))
        unaccepted = any(it.flag.is_change and it.flag in it.result.flags and not it.accepted for it in findings)
        return "has a change that nobody accepted" if unaccepted else None

    def listing(self) -> Row:
        accepted = self.acceptance if all(cause.accepted for cause in self.verdict.causes) else None
        return self.build.model_dump() | {
            "started": started(self.build.folder),
            "verdict": self.verdict.answer,
            "headline": self.verdict.headline,
            "status": self.status,
            "accepted": accepted and accepted.model_dump(include={"reason", "actor", "at"}),
            "can_be_baseline": not self.why_no_baseline,
            "checkpoints": {name: result.status for name, result in self.results.items()},
            "path": self.store.url(self.build.folder),
            "page_path": self.page_path,
        }


@dataclass
class Baselines:
    """One checkpoint's results in the baseline, in the baseline's own baseline, and so on."""

    results: list[Result] = field(default_factory=list)
    trend: list[Result] = field(default_factory=list)  # the same, but never past an accepted build
    store: Store | None = None
    month: str = ""  # of the build that is being checked
    accepted_shifts: list[Place] = field(default_factory=list)  # the segments whose rate shifts were accepted
    why_none: str = ""

    @property
    def nearest(self) -> Result | None:
        return self.results[0] if self.results else None

    def called(self, result: Result) -> str:
        """January or, for another version of the same month, that version."""
        return result.build.version if result.build and result.month == self.month else month_name(result.month)


def acceptance_key(build: Build) -> str:
    return f"{build.folder}/accepted.json"


def result_key(build: Build, checkpoint: str) -> str:
    return f"{build.folder}/{checkpoint}_result.json"


def attempt_key(build: Build, checkpoint: str) -> str:
    return f".builds/attempts/{build.folder}/{checkpoint}"


def read_model(store: Store, key: str, model: type[M]) -> M | None:
    """A damaged file counts as absent, so it can't stop later QA."""
    with suppress(ValidationError):
        return model.model_validate_json(store.read(key) or b"")
    return None


def read_results(store: Store, folder: str, suffix: str = "_result.json") -> dict[str, Result]:
    """A build's results so far, in the order of their stages."""
    keys = [entry.key for entry in store.list(folder) if entry.key.endswith(suffix)]
    return in_stage_order(result for key in keys if (result := read_model(store, key, Result)))


def past_builds(store: Store, folder_part: str = "", limit: int | None = None) -> list[PastBuild]:
    """Newest first."""
    keys = defaultdict(list)
    for entry in store.list():
        if (found := _RESULT_KEY.fullmatch(entry.key)) and folder_part in found[1]:
            keys[found[1]].append(entry.key)

    def heading(folder: str) -> _Heading | None:
        return next(filter(None, (read_model(store, key, _Heading) for key in keys[folder])), None)

    with ThreadPoolExecutor(_READERS) as readers:
        headings = readers.map(heading, sorted(keys, key=started, reverse=True)[:limit])
        return [PastBuild(store, found.build) for found in headings if found]


def earlier_builds(store: Store, build: Build) -> list[PastBuild]:
    """The other builds with this one's schema prefix and filters, up to its month. The latest month and start first."""
    alike = [
        past
        for past in past_builds(store, f"_{payer_filter(build.filter_payer_ids)}_")
        if _lineage(past.build) == _lineage(build)
        and past.build.folder != build.folder
        and _month(past.build) <= _month(build)
    ]
    return sorted(alike, key=lambda past: _month(past.build), reverse=True)


def find_baselines(
    store: Store, build: Build, checkpoint: str, named: str | None, earlier: list[PastBuild]
) -> Baselines:
    why_none = "no earlier build has the same schema prefix and filters"
    if named == NO_BASELINE:
        return Baselines(why_none=f"it was run with the baseline {NO_BASELINE}, as a first build")
    if named:
        baseline = _named_baseline(store, build, named)
        if not has_figures(baseline, checkpoint):
            return Baselines(why_none=f"the baseline {named} has no figures for {checkpoint}")
        return _with_earlier_baselines(baseline, build, checkpoint)
    for place, other in enumerate(past for past in earlier if not same_release(past.build, build)):
        why_no_baseline = (
            other.why_no_baseline if has_figures(other, checkpoint) else f"has no figures for {checkpoint}"
        )
        if not why_no_baseline:
            return _with_earlier_baselines(other, build, checkpoint)
        if place == 0:
            why_none = f"no earlier build can be one, and the latest, {other.build.build_id}, {why_no_baseline}"
    return Baselines(why_none=why_none)


def find_named(store: Store, name: str) -> PastBuild:
    """A build by its folder, or by its ID. Of several with one ID, a superseded run without figures is left out."""
    named = list(_with_name(past_builds(store), name))
    if len(named) > 1:
        named = [past for past in named if not any(_supersedes(other, past) for other in named)]
    if not named:
        raise ConfigError(f"No build has the ID or folder {name!r}. `hippo qa history` lists them.")
    if len(named) > 1:
        folders = ", ".join(f"{past.build.folder} ({past.build.sub_version})" for past in named[:10])
        raise ConfigError(f"{len(named)} builds have the ID {name!r}. Pass the folder of one: {folders}.")
    return named[0]


def _supersedes(one: PastBuild, other: PastBuild) -> bool:
    """Whether `other` found no rows, and was an earlier try or a rerun after `one`'s own tables were dropped.

    A later build that found no rows is neither: an old release must not answer for it.
    """
    has_rows, other_has_rows = (any(result.row_count for result in it.results.values()) for it in (one, other))
    is_rerun = other.build.model_copy(update={"folder": one.build.folder}) == one.build
    return has_rows and not other_has_rows and (is_rerun or started(other.build.folder) < started(one.build.folder))


def _with_earlier_baselines(baseline: PastBuild, build: Build, checkpoint: str) -> Baselines:
    chain = [baseline]
    while len(chain) < _FURTHEST_BACK:
        recorded = chain[-1].results[checkpoint].baseline
        if not recorded or same_release(recorded, build) or recorded in [past.build for past in chain]:
            break
        if not has_figures(further := PastBuild(baseline.store, recorded), checkpoint):
            break
        chain.append(further)
    results = [past.results[checkpoint] for past in chain]
    # A named baseline may have a change of its own, which naming it accepts.
    last = next((place for place, past in enumerate(chain) if past.acceptance or past.why_no_baseline), len(chain))
    approvals = (each for past in chain if past.acceptance for each in past.acceptance.approvals)
    shifts = [each.seen.place for each in approvals if each.code == "rate_shift"]
    return Baselines(results, results[: last + 1], baseline.store, build.sub_version, shifts)


def _named_baseline(store: Store, build: Build, name: str) -> PastBuild:
    """Of several builds with one ID, prefer those that didn't fail, then those like this one, then the latest."""
    named = [
        past
        for past in _with_name(past_builds(store), name)
        if past.build.folder != build.folder
        and (past.build.schema_name == build.schema_name or not is_synthetic(past.build.schema_name))
    ]
    if not named:
        raise ConfigError(f"No other build has the ID {name!r} (demos don't count). `hippo qa history` lists them.")
    return min(named, key=lambda past: (past.status == "failed", _lineage(past.build) != _lineage(build)))


def _with_name(builds: Iterable[PastBuild], name: str) -> Iterator[PastBuild]:
    return (past for past in builds if name in (past.build.build_id, past.build.folder))


def has_figures(past: PastBuild, checkpoint: str) -> bool:
    return checkpoint in past.results and bool(past.results[checkpoint].row_count)


def _lineage(build: Build) -> tuple[object, ...]:
    return build.schema_name, build.provider_types, build.filter_payer_ids


def same_release(one: Build, other: Build) -> bool:
    return (one.schema_name, one.version, one.sub_version) == (other.schema_name, other.version, other.sub_version)


def _month(build: Build) -> list[Any]:
    """Numbers compare as numbers, so 2026_9 comes before 2026_10."""
    parts = re.split(r"(\d+)", build.sub_version.replace("-", "_"))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
