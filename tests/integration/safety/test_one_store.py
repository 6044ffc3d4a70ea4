"""A ledger has one retained store, which can always rebuild it. Nothing repairs that store, or hides a gap, unasked."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import ANY

import pytest

from hippo import audit
from hippo.errors import ConfigError, DataError, HippoError, IntegrityError, SourceError
from tests.support.ledger import PHARMACIES, Ledger, claim, uuid

REFUSED = (ConfigError, IntegrityError)


def at_home(ledger, home, **changes):
    """Another worker on the same database."""
    return Ledger(ledger.settings.model_copy(update={"home": home, **changes}), home.with_name(f"{home.name}-input"))


def stored(settings):
    root = settings.home / "retained"
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def entries(settings):
    return sorted((settings.home / "retained" / "journal").glob("0*.json"))


def assert_rebuilds(new_settings, settings):
    restored = new_settings(retained_url=settings.retained_url or str(settings.home / "retained"))
    audit.rebuild(restored)
    assert audit.revisions(restored) == audit.revisions(settings)


@pytest.fixture
def three_revisions(ledger):
    ledger.deliver(PHARMACIES, [claim(1), claim(2)])
    ledger.deliver(claims=[claim(1, price=11), claim(3)])
    ledger.deliver(claims=[claim(4)])
    return ledger


CHANGES = {
    "run": lambda worker: worker.deliver(claims=[claim(9)]),
    "resolve": lambda worker: audit.resolve(worker.settings, uuid(1), 1, "confirmed"),
    "withdraw": lambda worker: audit.withdraw(worker.settings, "delivery-3/claims/claims.json", "wrong"),
}


@pytest.mark.slow
def test_a_second_home_is_refused_before_it_changes_anything(three_revisions, tmp_path, new_settings):
    first, second = three_revisions, at_home(three_revisions, tmp_path / "second")
    before = audit.revisions(first.settings)

    for change in CHANGES.values():
        with pytest.raises(REFUSED, match="HIPPO_RETAINED_URL"):
            change(second)
    with suppress(*REFUSED):
        assert not audit.verify(second.settings)["ok"]

    assert audit.revisions(first.settings) == before
    assert stored(second.settings) == {}
    assert [change(first)["revision"] for change in CHANGES.values()] == [4, 5, 6]
    assert_rebuilds(new_settings, first.settings)


@pytest.mark.slow
def test_a_second_bucket_is_refused_too(ledger, tmp_path, new_settings, s3_url):
    first, second = (at_home(ledger, tmp_path / name, retained_url=f"{s3_url}/{name}") for name in ("one", "two"))
    first.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(REFUSED):
        second.deliver(claims=[claim(2)])

    sharing = at_home(ledger, tmp_path / "three", retained_url=f"{s3_url}/one")
    assert sharing.deliver(claims=[claim(2)])["in_scope_claims"] == 2
    assert_rebuilds(new_settings, first.settings)


@pytest.mark.slow
def test_a_moved_store_works_and_the_copy_left_behind_does_not(three_revisions, tmp_path, new_settings):
    left, moved = three_revisions, at_home(three_revisions, tmp_path / "moved")
    shutil.copytree(left.settings.home / "retained", moved.settings.home / "retained")

    assert moved.deliver(claims=[claim(5)])["revision"] == 4
    with pytest.raises(REFUSED):
        left.deliver(claims=[claim(7)])

    assert audit.verify(moved.settings)["problems"] == []
    assert_rebuilds(new_settings, moved.settings)


@pytest.mark.parametrize("start", ["together", "after a failed run"])
def test_of_two_homes_on_an_empty_ledger_only_one_publishes(ledger, tmp_path, new_settings, start):
    workers = [ledger, at_home(ledger, tmp_path / "second")]
    audit.revisions(ledger.settings)

    def publishes(number):
        with suppress(*REFUSED):
            return bool(workers[number % 2].deliver(PHARMACIES, [claim(number)]))
        return False

    if start == "together":
        with ThreadPoolExecutor() as pool:
            published = list(pool.map(publishes, (0, 1)))
    else:
        with pytest.raises(SourceError):
            workers[1].deliver(PHARMACIES, {"good.json": [claim(0)], "cut.json": "[{"})
        published = [publishes(0), publishes(1)]

    assert sorted(published) == [False, True]
    assert [publishes(2), publishes(3)] == published
    assert_rebuilds(new_settings, workers[published.index(True)].settings)


LOSSES = {
    "the first entry": lambda files: files[:1],
    "a middle entry": lambda files: files[1:2],
    "the last entry": lambda files: [files[-1], files[-1].with_name("pending.json")],
    "the whole journal": lambda files: list(files[0].parent.iterdir()),
}


@pytest.mark.slow
def test_verify_reports_a_lost_entry_and_repairs_it_only_when_asked(three_revisions, new_settings):
    settings = three_revisions.settings
    whole = {path: path.read_bytes() for path in entries(settings)}
    for loss, lost in LOSSES.items():
        for path in lost(entries(settings)):
            path.unlink(missing_ok=True)
        damaged = stored(settings)

        report = audit.verify(settings)
        assert not report["ok"] and any("journal" in problem for problem in report["problems"]), loss
        for question in (audit.revisions, audit.conflicts, audit.metrics):
            with suppress(HippoError):
                question(settings)
        assert stored(settings) == damaged, loss

        audit.verify(settings, repair=True)
        assert {path: path.read_bytes() for path in entries(settings)} == whole, loss
    assert audit.verify(settings)["problems"] == []
    assert_rebuilds(new_settings, settings)


@pytest.mark.slow
def test_the_command_names_the_repair(three_revisions, hippo):
    entries(three_revisions.settings)[1].unlink()
    failed = hippo("verify", expect=3)
    assert "--repair" in failed.stdout + failed.stderr
    hippo("verify", "--repair")
    assert len(entries(three_revisions.settings)) == 3


def test_a_repair_does_not_hide_what_it_cannot_mend(three_revisions):
    settings = three_revisions.settings
    entries(settings)[1].unlink()
    retained = (settings.home / "retained" / "files").rglob("*")
    next(path for path in retained if path.is_file() and uuid(4).encode() in path.read_bytes()).unlink()
    assert not audit.verify(settings, repair=True)["ok"]


@pytest.fixture
def half_rebuilt(ledger, new_settings, tmp_path):
    """The database as a rebuild leaves it when it is stopped after revision 1 of 3."""
    writer = Ledger(new_settings(), tmp_path / "earlier")
    writer.deliver(PHARMACIES, [claim(1)])
    shutil.copytree(writer.settings.home / "retained", ledger.settings.home / "retained")
    audit.rebuild(ledger.settings)
    writer.deliver(claims=[claim(2)])
    writer.deliver(claims=[claim(3)])
    shutil.copytree(writer.settings.home / "retained", ledger.settings.home / "retained", dirs_exist_ok=True)
    return ledger


def test_no_command_passes_off_a_half_rebuilt_ledger_as_the_latest(half_rebuilt, hippo):
    commands = ["metrics", "metrics --json", "report", "export", "revisions", "conflicts", "verify"]
    commands += [f"explain {uuid(3)}", "qa claims --direct"]
    results = {command: hippo(*command.split(), expect=ANY) for command in commands}
    assert [command for command, result in results.items() if "rebuild" not in result.stdout + result.stderr] == []

    hippo("rebuild")
    finished = hippo("metrics", "--json")
    assert finished.json["revision"] == 3 and "rebuild" not in finished.stderr


def test_nor_does_the_library(half_rebuilt):
    try:
        answer = audit.metrics(half_rebuilt.settings)
    except (ConfigError, DataError) as refusal:
        answer = refusal
    assert "hippo rebuild" in str(answer)
    assert audit.metrics(half_rebuilt.settings, 1)["in_scope_claims"] == 1
