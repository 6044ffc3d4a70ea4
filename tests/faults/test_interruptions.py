"""The real process is killed or interrupted, or PostgreSQL crashes under it."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from hippo.db import cluster
from hippo.ledger import announcements, stage
from tests.support.command import run_here
from tests.support.faults import Tripwire, commits, database_operations, disk_operations, private_home
from tests.support.ledger import claim, write
from tests.support.proxies import AFTER, BEFORE, postgres_proxy
from tests.support.scenarios import SCENARIOS, Scenario, first_delivery

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]
INTERRUPTED = (130, -signal.SIGINT)


def kill(process):
    process.kill()


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def interrupt_at(trial, number, interrupt):
    """Just as that database operation is sent, which still reaches the server."""
    with postgres_proxy(trial.urls, Tripwire(number, lambda: interrupt(process))) as urls:
        process = trial.start(urls)
        stderr = process.communicate(timeout=120)[1]
    return process.returncode, stderr


def moments(scenarios, operations):
    names = ("first_run", "later_run", "withdraw", "export", "rebuild", "quarantine")
    return [(scenarios(name), *fault) for name in names for fault in operations(scenarios(name))]


def test_sigkill_at_a_database_operation(scenarios, choose):
    for scenario, number, operation in choose(moments(scenarios, database_operations), quick=2, sweep=40):
        with scenario.trial((number, operation)) as trial:
            assert interrupt_at(trial, number, kill)[0] == -signal.SIGKILL
            scenario.assert_recovers(trial, same_key=number % 2)


def test_sigkill_at_a_file_operation(scenarios, choose):
    for scenario, number, operation in choose(moments(scenarios, disk_operations), quick=2, sweep=40):
        with scenario.trial((number, operation)) as trial:
            program = [sys.executable, "-m", "tests.support.file_faults", scenario.folder, str(number)]
            process = trial.start(program=program)
            stderr = process.communicate(timeout=120)[1]
            assert process.returncode == -signal.SIGKILL, stderr
            scenario.assert_recovers(trial, same_key=number % 2)


def test_ctrl_c_at_a_database_operation(scenarios, choose):
    for scenario, number, operation in choose(moments(scenarios, database_operations), quick=2, sweep=30):
        with scenario.trial((number, operation)) as trial:
            code, stderr = interrupt_at(trial, number, press_ctrl_c)
            assert (code in INTERRUPTED, stderr.strip()) == (True, "")
            scenario.assert_recovers(trial, same_key=number % 2)


def _large_run(start, folder):
    """Enough bytes for staging to start its workers."""
    padding = "." * (stage._WORTH_STARTING_WORKERS // 900)
    for file in range(4):
        records = (claim(1000 * (file + 1) + number, padding=padding) for number in range(250))
        write(folder / f"claims/large-{file}.jsonl", "\n".join(map(json.dumps, records)))
    return first_delivery(folder)


@pytest.fixture(scope="module")
def large_run(quick_cluster, tmp_path_factory):
    return Scenario(quick_cluster, tmp_path_factory.mktemp("large"), _large_run)


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "popen_loky" in " ".join(child.cmdline())]


def kill_a_worker(process):
    workers_of(process)[0].kill()


@pytest.mark.parametrize(
    ("interrupt", "codes"), [(kill, [-signal.SIGKILL]), (press_ctrl_c, INTERRUPTED), (kill_a_worker, [4])]
)
def test_an_interruption_while_workers_stage(large_run, interrupt, codes, choose):
    for nth_batch in choose([1, 2], quick=1):
        workers, tripwire = [], Tripwire(nth_batch, lambda: workers.extend(workers_of(process)) or interrupt(process))  # noqa: B023
        with large_run.trial(nth_batch) as trial:
            with postgres_proxy(trial.urls, partial(on_batch_beside_workers, tripwire, started := [])) as urls:
                started.append(process := trial.start(urls))
                assert process.wait(120) in codes
                large_run.assert_recovers(trial, same_key=nth_batch % 2)
                stderr = process.communicate(timeout=60)[1]  # which ends once no process holds the pipe
            assert len(workers) == 1  # beside the run itself
            assert "Traceback" not in stderr, stderr


def on_batch_beside_workers(tripwire, started, operation):
    return operation.startswith("SELECT id FROM files WHERE") and workers_of(started[0]) and tripwire(operation)


def test_ctrl_c_while_workers_start(large_run, choose):
    """A worker's size tells how far it is with its imports."""
    for megabytes in choose(range(14, 42, 4), quick=1):
        with large_run.trial(megabytes) as trial:
            process = trial.start()
            while not any(worker.memory_info().rss > megabytes * 2**20 for worker in workers_of(process)):
                assert process.poll() is None
                time.sleep(0.005)
            press_ctrl_c(process)
            stderr = process.communicate(timeout=60)[1]
            assert (process.returncode in INTERRUPTED, stderr.strip()) == (True, ""), stderr
            large_run.assert_recovers(trial)


def crash(settings):
    """SIGKILL for every process of this home's server."""
    postmaster = psutil.Process(int((settings.home / "postgres/data/postmaster.pid").read_text().split()[0]))
    postmaster.suspend()
    for process in [*postmaster.children(), postmaster]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return BEFORE


def test_postgresql_crashes(tmp_path, choose):
    with private_home() as settings:
        scenario = Scenario(cluster.ensure_running(settings), tmp_path, SCENARIOS["later_run"])
        # The run is done before it looks up its alerts. Those that it can't look up are left for the next run.
        start = announcements.SQL.compose("unannounced", key="", channel="").as_string()[:40]
        alerts = next(number for number, query in database_operations(scenario) if start in query)
        done = max(number for number, _ in commits(scenario) if number < alerts)
        for number, operation in choose(database_operations(scenario), quick=1, sweep=15):
            with scenario.trial((number, operation)) as trial:
                trial.as_admin("CHECKPOINT")  # until one, a crash would rewind the sequences of a copied database
                with postgres_proxy(trial.urls, Tripwire(number, lambda: crash(settings))) as urls:
                    failed = trial.run(urls)
                trial.claims_success = number > done
                assert failed.code == (0 if trial.claims_success else 4), failed.stderr
                cluster.ensure_running(settings)
                scenario.assert_recovers(trial, same_key=number % 2)


def cut_the_publishing_commit(scenario, trial, when):
    recorded = next(number for number, query in database_operations(scenario) if "INSERT INTO revisions" in query)
    commit = next(number for number, _ in commits(scenario) if number > recorded)
    with postgres_proxy(trial.urls, Tripwire(commit, lambda: when)) as urls:
        assert trial.run(urls).code == 4


def test_a_decision_that_never_committed_does_not_come_back_with_a_later_rebuild(scenarios):
    scenario = scenarios("withdraw")
    with scenario.trial() as trial:
        cut_the_publishing_commit(scenario, trial, BEFORE)
        trial.succeed("run", "--direct", f"--revert-dir={scenario.folder / 'input/reverts'}")  # changes nothing
        trial.lose_database()
        assert json.loads(run_here(["rebuild", "--json"], trial.environment).stdout)["revision"] == 1


@pytest.mark.parametrize("name", ["first_run", "later_run", "withdraw"])
def test_a_revision_that_committed_but_was_never_journalled_survives_the_loss_of_the_database(scenarios, name):
    scenario = scenarios(name)
    with scenario.trial() as trial:
        cut_the_publishing_commit(scenario, trial, AFTER)
        published = run_here(["revisions", "--json"], trial.environment).stdout
        revisions = len(json.loads(published)["revisions"])
        assert len(list(trial.home.glob("retained/journal/0*"))) == revisions - 1
        trial.lose_database()
        trial.succeed("rebuild")
        assert run_here(["revisions", "--json"], trial.environment).stdout == published
        scenario.assert_recovers(trial)
