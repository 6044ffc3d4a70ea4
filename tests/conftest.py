import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from hypothesis import settings as hypothesis_settings

from hippo.db import cluster
from hippo.settings import Settings
from tests.support.ledger import Ledger

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")

# A shell's background job starts with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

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
    home = Path(tempfile.mkdtemp(prefix="hippo-tests-"))
    home.chmod(0o711)  # root's server runs as another user
    running = cluster.ensure_running(Settings(home=home))
    with psycopg.connect(running.url("admin", "postgres"), autocommit=True) as admin:
        admin.execute("ALTER SYSTEM SET fsync = off")  # no test cuts the power
        admin.execute("SELECT pg_reload_conf()")
    yield running
    cluster.stop(Settings(home=home))
    shutil.rmtree(home)


@pytest.fixture
def new_settings(test_cluster, tmp_path):
    """Makes settings with an empty database, its three roles and a home of their own."""
    names = []

    def make(**overrides):
        names.append(name := f"test_{uuid4().hex}")
        test_cluster.ensure_database(name)
        urls = {
            "database_url": test_cluster.url("writer", name),
            "migration_url": test_cluster.url("owner", name),
            "reader_url": test_cluster.url("reader", name),
        }
        return Settings(**{"home": tmp_path / f"home-{len(names)}", **urls, **overrides})

    yield make
    with psycopg.connect(test_cluster.url("admin", "postgres"), autocommit=True) as admin:
        for name in names:
            admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture
def settings(new_settings):
    return new_settings()


@pytest.fixture
def ledger(settings, tmp_path):
    return Ledger(settings, tmp_path / "input")


@pytest.fixture
def hippo(settings):
    """Runs the command in a process of its own. With --json, the result has `.json`."""

    def run(*arguments, expect=0, env=None, cwd=None):
        urls = ("database_url", "migration_url", "reader_url")
        own = {f"HIPPO_{url.upper()}": getattr(settings, url).get_secret_value() for url in urls}
        result = subprocess.run(
            [Path(sys.executable).with_name("hippo"), *map(str, arguments)],
            env={**os.environ, "HIPPO_HOME": str(settings.home), **own, **(env or {})},
            cwd=cwd,
            capture_output=True,
            text=True,
        )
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
