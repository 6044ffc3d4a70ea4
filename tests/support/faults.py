"""Find the operations of a command, make one of them fail, and check the retry."""

import itertools
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from hippo.db import cluster
from hippo.settings import Settings
from tests.support.file_faults import file_operations
from tests.support.postgres_programs import put_programs_on_path
from tests.support.proxies import postgres_proxy


class Tripwire:
    """Hears of each operation. At the one numbered `at`, from 1, it returns what `fault()` does."""

    def __init__(self, at, fault):
        self.at, self.fault, self.tripped = at, fault, False
        self._numbers = itertools.count(1)

    def __call__(self, operation):
        if next(self._numbers) != self.at:
            return None
        self.tripped = True
        return self.fault()


@cache
def database_operations(scenario):
    """Those of a clean run, numbered."""
    operations = []
    with scenario.trial() as trial, postgres_proxy(trial.urls, operations.append) as urls:
        assert trial.run(urls).code == trial.clean_code
    return list(enumerate(operations, 1))


@cache
def disk_operations(scenario):
    operations = []
    with scenario.trial() as trial, file_operations(scenario.folder, operations.append):
        assert trial.run().code == trial.clean_code
    return list(enumerate(operations, 1))


def commits(scenario):
    return [(number, operation) for number, operation in database_operations(scenario) if operation == "COMMIT"]


def retry_each_state(scenario, faults, inject):
    """Inject every fault. Many leave the same state behind, and each state is retried once in each way.

    A run is retried both as a new run and under its own key.
    """
    ways = [False, True] if scenario.is_run else [False]
    retried = {}
    for fault in faults:
        untried = ways
        while untried:
            with scenario.trial(fault) as trial:
                inject(trial, *fault)
                untried = retried.setdefault(trial.state(), list(ways))
                if untried:
                    scenario.assert_recovers(trial, same_key=untried.pop())
    print(f"They left {len(retried)} different states.")


@contextmanager
def private_home(name="home"):
    """Settings whose private PostgreSQL, if it gets started, is stopped and removed afterwards."""
    put_programs_on_path()
    parent = Path(tempfile.mkdtemp(prefix="hippo-tests-"))
    parent.chmod(0o711)  # root's server runs as another user
    settings = Settings(home=parent / name)
    try:
        yield settings
    finally:
        cluster.stop(settings)
        shutil.rmtree(parent)
