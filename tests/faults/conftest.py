import random
from functools import cache

import pytest

from hippo.db import cluster
from tests.support.faults import private_home
from tests.support.scenarios import SCENARIOS, Scenario


@pytest.fixture(scope="session")
def quick_cluster():
    """Without the logins and syncs that would double the cost of a trial. No test cuts the power."""
    with private_home() as settings:
        cluster.ensure_running(settings)
        cluster.stop(settings)
        data = settings.home / "postgres" / "data"
        (data / "pg_hba.conf").write_text("local all all trust\n")
        (data / "postgresql.auto.conf").write_text("fsync = off\nautovacuum = off\nshared_buffers = 32MB\n")
        yield cluster.ensure_running(settings)


@pytest.fixture(scope="session")
def scenarios(quick_cluster, tmp_path_factory):
    """Each scenario by its name, prepared once."""
    return cache(lambda name: Scenario(quick_cluster, tmp_path_factory.mktemp(name), SCENARIOS[name]))


@pytest.fixture(params=["quick", pytest.param("sweep", marks=[pytest.mark.sweep, pytest.mark.timeout(7200)])])
def choose(request):
    """Picks the faults to try: a seeded few, or in the sweep many, by default all. `pytest -rP` shows the counts."""

    def pick(faults, quick, sweep=None, seed=""):
        faults = list(faults)
        count = min(len(faults), quick if request.param == "quick" else sweep or len(faults))
        assert count, "there is nothing to try"
        print(f"Trying {count} of {len(faults)} faults.")
        return random.Random(request.node.name.partition("@")[0] + seed).sample(faults, count)

    return pick
