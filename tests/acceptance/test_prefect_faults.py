"""A Prefect server that dies, runs that are interrupted, and runs that start at once."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.deliveries import deliver, revisions, run_arguments, run_held_in_staging
from tests.support.stack import STACK, finished, free_port, stopped_stack, wait_until

pytestmark = STACK


def pid(stack, name):
    return int((stack.home / "stack" / "server" / f"{name}.pid").read_text())


def last_flow_run(stack):
    query = {"flows": {"name": {"any_": ["claims-pipeline"]}}, "sort": "START_TIME_DESC", "limit": 1}
    return stack.prefect.post("/flow_runs/filter", json=query).json()[0]


def test_local_server_killed_in_mid_run_comes_back_and_the_run_ends_well(stack):
    with run_held_in_staging(stack, deliver(stack)) as process:
        os.kill(pid(stack, "prefect"), signal.SIGKILL)

    result = finished(process)

    assert (result.returncode, revisions(stack)) == (0, 1), result.stderr
    assert last_flow_run(stack)["state_type"] == "COMPLETED"
    assert last_flow_run(stack)["name"].startswith("claims-delivery-")


def test_ctrl_c_publishes_nothing_and_blocks_nothing(stack):
    parameters = deliver(stack)
    with run_held_in_staging(stack, parameters) as process:
        os.killpg(process.pid, signal.SIGINT)
        result = finished(process)

    assert (result.returncode, revisions(stack)) == (130, 0)
    assert "Traceback" not in result.stderr
    assert last_flow_run(stack)["state_type"] == "CRASHED"
    assert stack.json(*run_arguments(parameters), "--direct")["in_scope_claims"] == 2


@pytest.mark.parametrize(("server", "code", "remedy"), [("dead", 4, "--direct"), ("wrong login", 2, "AUTH_STRING")])
def test_unusable_remote_server_gets_one_clear_message(stack, server, code, remedy):
    port = free_port() if server == "dead" else stack.environment["HIPPO_PREFECT_PORT"]
    url = f"http://localhost:{port}/api"

    result = stack.hippo("run", "--sample", PREFECT_API_URL=url, PREFECT_HOME=str(stack.home / "their-prefect"))

    assert result.returncode == code
    (message,) = result.stderr.splitlines()
    assert url in message
    assert remedy in message
    assert len(stack.notified(url, "Claims run failed")) == 1


@pytest.fixture
def remote(stack):
    """The stack's server at another address, through a process that the test can kill."""
    port = free_port()
    target = stack.environment["HIPPO_PREFECT_PORT"]
    with subprocess.Popen([sys.executable, "-m", "tests.support.relay", str(port), target], stdout=-1) as relay:
        relay.stdout.readline()
        yield relay, stack.json("env") | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
        relay.kill()


def test_remote_server_dying_in_mid_run_exits_4_and_loses_nothing(stack, remote):
    relay, variables = remote
    parameters = deliver(stack)
    with run_held_in_staging(stack, parameters, **variables | {"PREFECT_CLIENT_MAX_RETRIES": "0"}) as process:
        relay.kill()

    result = finished(process)

    assert (result.returncode, revisions(stack)) == (4, 0)
    assert [line.partition(":")[0] for line in result.stderr.splitlines()] == ["Run", "Error"], result.stderr
    assert "doesn't answer" in result.stderr
    again = stack.json(*run_arguments(parameters), "--direct")
    assert (again["revision"], again["in_scope_claims"]) == (1, 2)


def test_life_of_an_empty_home():
    with stopped_stack() as home:
        with socket.create_server(("127.0.0.1", int(home.environment["HIPPO_PREFECT_PORT"]))):
            refused = home.hippo("run", "--sample")
        assert refused.returncode == 2
        assert "HIPPO_PREFECT_PORT" in refused.stderr

        results = [finished(run) for run in [home.popen("run", "--sample", "--json") for _ in range(3)]]
        assert [result.returncode for result in results] == [0, 0, 0], results
        assert sorted(json.loads(result.stdout)["new_revision"] for result in results) == [False, False, True]
        assert sum("Starting the Prefect server" in result.stderr for result in results) == 1

        # The server outlives a killed supervisor, and must be found and replaced.
        orphan = psutil.Process(pid(home, "prefect"))
        os.kill(pid(home, "supervisord"), signal.SIGKILL)
        assert home.json("run", "--sample")["revision"] == 1
        started = [orphan, *(psutil.Process(pid(home, name)) for name in ("supervisord", "prefect"))]

        assert home.hippo("down").returncode == 0
        assert not any(home.json("status")["services"].values())
        wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in started), 10)
