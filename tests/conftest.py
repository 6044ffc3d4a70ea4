import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace
from uuid import uuid4

import psycopg
import pytest
from hypothesis import settings as hypothesis_settings

from hippo.db import cluster
from hippo.settings import Settings
from tests.support.command import HIPPO, environment_of, run_here
from tests.support.databases import Databases
from tests.support.faults import private_home
from tests.support.ledger import Ledger

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")

# A shell's background job starts with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Many images turn this cache off, and then each process that a test starts compiles Hippo again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# No test may touch the developer's own ledger, orchestrator or AWS account.
for name in [name for name in os.environ if name.startswith(("HIPPO_", "PREFECT_", "AIRFLOW", "AWS_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:1",
    DO_NOT_TRACK="1",
)


@pytest.fixture(scope="session")
def test_cluster():
    with private_home() as own:
        running = cluster.ensure_running(own)
        with psycopg.connect(running.url("admin", "postgres"), autocommit=True) as admin:
            for setting in ("fsync", "full_page_writes"):  # no test cuts the power
                admin.execute(f"ALTER SYSTEM SET {setting} = off")
            admin.execute("SELECT pg_reload_conf()")
        yield running


@pytest.fixture(scope="session")
def databases(test_cluster, tmp_path_factory):
    with closing(Databases(test_cluster, tmp_path_factory.mktemp("template"))) as made:
        yield made


@pytest.fixture
def new_settings(databases, tmp_path, request):
    """Makes settings with a new ledger, its three roles and a home of their own.

    The database has Hippo's schema already, unless the test is marked `empty_database`.
    """
    names = []
    create = databases.empty if request.node.get_closest_marker("empty_database") else databases.migrated

    def make(**overrides):
        names.append(name := create())
        return Settings(**{"home": tmp_path / f"home-{len(names)}", **databases.urls(name), **overrides})

    yield make
    for name in names:
        databases.drop(name)


@pytest.fixture
def settings(new_settings):
    return new_settings()


@pytest.fixture
def ledger(settings, tmp_path):
    return Ledger(settings, tmp_path / "input")


@pytest.fixture
def hippo(settings):
    """Runs the command, in this process unless `own_process`. With --json, the result has `.json`."""

    def run(*arguments, expect=0, env=None, cwd=None, own_process=False):
        environment = environment_of(settings) | (env or {})
        if own_process:
            command = [*HIPPO, *map(str, arguments)]
            result = subprocess.run(command, env=os.environ | environment, cwd=cwd, capture_output=True, text=True)
        else:
            code, stdout, stderr = run_here(arguments, environment, cwd)
            result = SimpleNamespace(returncode=code, stdout=stdout, stderr=stderr)
        assert result.returncode == expect, result.stderr
        assert "Traceback" not in result.stderr
        result.json = json.loads(result.stdout) if "--json" in arguments and result.stdout else None
        return result

    return run


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3_url(s3_endpoint, monkeypatch):
    """An empty bucket on moto's server."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    bucket = f"bucket-{uuid4().hex}"
    boto3.Session().client("s3").create_bucket(Bucket=bucket)
    return f"s3://{bucket}"
