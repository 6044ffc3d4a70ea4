"""Fail the first, second, ... last operation of each command. A retry must end exactly where a clean run does."""

import errno
import os

import pytest

from tests.support.faults import Tripwire, commits, database_operations, disk_operations, retry_each_state
from tests.support.file_faults import file_operations
from tests.support.proxies import AFTER, BEFORE, postgres_proxy
from tests.support.scenarios import SCENARIOS, SWEEP_ONLY

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.sweep] * (name in SWEEP_ONLY)) for name in SCENARIOS])
def scenario(request, scenarios):
    return scenarios(request.param)


def cut_connection(when):
    def inject(trial, number, operation):
        with postgres_proxy(trial.urls, Tripwire(number, lambda: when)) as urls:
            failed = trial.run(urls)
        assert failed.code in (trial.clean_code, 4), failed.stderr
        trial.claims_success = failed.code != 4  # alerts that can't be looked up are left for the next run

    return inject


def fail_on_disk(trial, number, operation):
    def fail():
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with file_operations(trial.home.parent, tripwire := Tripwire(number, fail)):
        result = trial.run()
    assert tripwire.tripped
    assert result.code in (trial.clean_code, 4), result.stderr
    trial.claims_success = result.code != 4  # as after a failure to clean up, or to make a folder that exists


def test_each_database_operation_fails(scenario, choose):
    retry_each_state(scenario, choose(database_operations(scenario), quick=1), cut_connection(BEFORE))


def test_the_answer_to_each_commit_is_lost(scenario, choose):
    retry_each_state(scenario, choose(commits(scenario), quick=1), cut_connection(AFTER))


def test_each_file_operation_fails(scenario, choose):
    retry_each_state(scenario, choose(disk_operations(scenario), quick=1), fail_on_disk)


def test_a_source_folder_on_a_failing_disk_is_not_taken_for_a_wrong_path(scenarios):
    scenario = scenarios("first_run")
    looks = [fault for fault in disk_operations(scenario) if fault[1] == f"lstat {scenario.folder}/input/claims"]
    with scenario.trial() as trial:
        fail_on_disk(trial, *looks[0])
    assert not trial.claims_success


def test_a_failed_export_keeps_the_files_that_people_put_beside_it(scenarios):
    scenario = scenarios("export")
    moves = [fault for fault in disk_operations(scenario) if fault[1].startswith(("rename", "replace"))]
    assert moves
    retry_each_state(scenario, moves, fail_on_disk)
