"""One `hippo up`, with Airflow and an S3 of its own, shared by every test that needs the real servers."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import boto3
import httpx
import psycopg
import pytest
from moto.server import ThreadedMotoServer

from hippo.db import cluster
from hippo.db.migrate import migrate
from hippo.settings import Settings
from tests.support.postgres_programs import put_programs_on_path
from tests.support.webhook import webhook

STACK = [pytest.mark.stack, pytest.mark.slow, pytest.mark.xdist_group("stack")]
BUCKET = "stack"
HIPPO = str(Path(sys.executable).with_name("hippo"))
RETRY_DELAY_SECONDS = 2
_FINAL_STATES = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return result


def stack_environment(home, s3_endpoint):
    foreign = ("HIPPO_", "PREFECT_", "AIRFLOW", "AWS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "HIPPO_HOME": str(home),
        "HIPPO_PREFECT_PORT": str(free_port()),
        "HIPPO_AIRFLOW_PORT": str(free_port()),
        "HIPPO_RETRY_DELAY_SECONDS": str(RETRY_DELAY_SECONDS),
        "HIPPO_QA_REPORT_URL": f"s3://{BUCKET}/qa-reports",
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing-secret-key",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class Stack:
    program = HIPPO

    def __init__(self, home, s3_endpoint, hook):
        self.home, self.input = home, home / "input"
        self.settings = Settings(home=home)
        self.environment = stack_environment(home, s3_endpoint) | {"HIPPO_NOTIFY_URLS": hook.url}
        self.hook = hook
        self.s3 = boto3.client(
            "s3", "us-east-1", endpoint_url=s3_endpoint, aws_access_key_id="testing", aws_secret_access_key="testing"
        )
        self.s3.create_bucket(Bucket=BUCKET)

    def start(self):
        self.json("up")
        self.logins = self.json("login")
        prefect = self.logins["prefect"]
        self.prefect = _client(f"{prefect['url']}/api", auth=(prefect["user"], prefect["password"]))
        if not (airflow := self.logins.get("airflow")):
            return
        self.airflow = _client(f"{airflow['url']}/api/v2")
        credentials = {"username": airflow["user"], "password": airflow["password"]}
        token = self.airflow.post(f"{airflow['url']}/auth/token", json=credentials).json()["access_token"]
        self.airflow.headers["Authorization"] = f"Bearer {token}"

    def popen(self, *arguments, **variables):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A test run in a shell's background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def hippo(self, *arguments, **variables):
        return finished(self.popen(*arguments, **variables))

    def json(self, *arguments, **variables):
        result = self.hippo(*arguments, "--json", **variables)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def notified(self, text, title=""):
        return [it for it in self.hook.messages if text in it["message"] and title in it["title"]]

    def sql(self, statement):
        with self.admin() as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def admin(self, database="hippo"):
        return psycopg.connect(cluster.ensure_running(self.settings).url("admin", database), autocommit=True)

    def empty_ledger(self):
        with self.admin("postgres") as db:
            db.execute("DROP DATABASE hippo WITH (FORCE)")
        for folder in ("retained", "output"):
            shutil.rmtree(self.home / folder, ignore_errors=True)
        migrate(self.settings)

    def start_deployment(self, name, /, **parameters):
        deployment = self.prefect.get(f"/deployments/name/{name}").json()
        return self.prefect.post(
            f"/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters}
        ).json()

    def finished_flow_run(self, run):
        def final():
            current = self.prefect.get(f"/flow_runs/{run['id']}").json()
            return current["state_type"] in _FINAL_STATES and current

        return wait_until(final)

    def run_deployment(self, name, /, **parameters):
        return self.finished_flow_run(self.start_deployment(name, **parameters))

    def start_dag(self, dag_id, conf):
        return self.airflow.post(f"/dags/{dag_id}/dagRuns", json={"logical_date": None, "conf": conf}).json()

    def finished_dag_run(self, run):
        def final():
            current = self.airflow.get(dag_run_path(run)).json()
            return current["state"] in ("success", "failed") and current

        return wait_until(final, seconds=300)

    def run_dag(self, dag_id, conf):
        return self.finished_dag_run(self.start_dag(dag_id, conf))

    def task_instances(self, run):
        tasks = self.airflow.get(f"{dag_run_path(run)}/taskInstances").json()["task_instances"]
        return {task["task_id"]: task for task in tasks}


def dag_run_path(run):
    return f"/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"


def finished(process):
    stdout, stderr = process.communicate(timeout=400)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _client(url, **options):
    hooks = {"response": [httpx.Response.raise_for_status]}
    # No connection is kept, because some tests restart a server.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=url, timeout=120, trust_env=False, event_hooks=hooks, limits=limits, **options)


@contextmanager
def stopped_stack():
    """An empty home, and the means to start things in it. Nothing outlives the block."""
    put_programs_on_path()
    # Not under pytest's folders, which root's PostgreSQL can't reach.
    folder = Path(tempfile.mkdtemp(prefix="hippo-stack-")).resolve()
    folder.chmod(0o711)
    s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3.start()
    with webhook() as hook:
        made = Stack(folder / "home", "http://{}:{}".format(*s3.get_host_and_port()), hook)
        try:
            yield made
        finally:
            made.hippo("down")
            s3.stop()
            shutil.rmtree(folder)


@contextmanager
def started_stack():
    with stopped_stack() as made:
        made.start()
        yield made
