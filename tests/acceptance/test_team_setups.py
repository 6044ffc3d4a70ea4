"""What a team adds on its own servers: blocks, a Dask cluster and a work pool."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.deliveries import csvs, deliver, events, revisions, run_arguments, with_feed
from tests.support.ledger import claim
from tests.support.stack import BUCKET, STACK, free_port, wait_until

pytestmark = STACK
REPOSITORY = Path(__file__).parents[2]

SAVE_BLOCKS = """
import os, sys
from prefect_aws import AwsCredentials
from prefect_sqlalchemy import SqlAlchemyConnector

url = sys.argv[1].replace("postgresql:", "postgresql+psycopg:")
SqlAlchemyConnector(connection_info=url).save("ledger")
SqlAlchemyConnector(connection_info=url, connect_args={"sslmode": "verify-full"}).save("with-tls")
AwsCredentials(
    aws_access_key_id="from-block",
    aws_secret_access_key="from-block",
    assume_role_arn="arn:aws:iam::123456789012:role/hippo",
    aws_client_parameters={"endpoint_url": os.environ["AWS_ENDPOINT_URL"]},
).save("storage")

os.environ["HIPPO_DATABASE_BLOCK"], os.environ["HIPPO_AWS_BLOCK"] = "with-tls", "storage"
from flows.blocks import flow_settings
assert "sslmode=verify-full" in flow_settings().database_url.get_secret_value()
assert "aws_session_token" not in flow_settings().s3_options, "frozen credentials"
"""


@pytest.fixture
def client_environment(stack):
    return stack.environment | stack.json("env")


@pytest.fixture
def background():
    with ExitStack() as exits:

        def start(*command, cwd, env):
            cwd.mkdir()
            log = exits.enter_context((cwd.parent / f"{cwd.name}.log").open("w"))
            process = subprocess.Popen([sys.executable, "-m", *command], cwd=cwd, env=env, stdout=log, stderr=log)
            exits.enter_context(process)
            exits.callback(process.kill)
            return Path(log.name)

        yield start


def exported_to_s3(stack, prefix):
    names = ("pharmacy_daily.csv", "ndc_pricing.csv")
    return {name: stack.s3.get_object(Bucket=BUCKET, Key=f"{prefix}/1/{name}")["Body"].read() for name in names}


def test_database_and_aws_access_come_from_blocks(stack, client_environment, settings, ledger):
    stack.empty_ledger()
    url = settings.migration_url.get_secret_value()
    subprocess.run([sys.executable, "-c", SAVE_BLOCKS, url], env=client_environment, check=True)

    result = stack.json(
        *("run", "--sample"),
        HIPPO_DATABASE_BLOCK="ledger",
        HIPPO_AWS_BLOCK="storage",
        HIPPO_RETAINED_URL=f"s3://{BUCKET}/blocks-retained",
        HIPPO_OUTPUT_URL=f"s3://{BUCKET}/blocks",
        AWS_ENDPOINT_URL_STS=stack.environment["AWS_ENDPOINT_URL"],
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
    )

    assert ledger.rows("SELECT in_scope_claims FROM analytics.dataset_status", role="owner") == [
        (result["in_scope_claims"],)
    ]
    assert all(exported_to_s3(stack, "blocks").values())
    assert revisions(stack) == 0


def test_two_dask_workers_with_no_shared_folder_give_the_bytes_of_a_local_run(
    stack, client_environment, hippo, background, tmp_path
):
    # Blank space makes each file large enough to be a batch of its own.
    files = {f"{n}.json": json.dumps([claim(n, price=n), claim(n + 10)]) + " " * 5_000_000 for n in range(1, 5)}
    run = run_arguments(with_feed(deliver(stack, files)))
    scheduler = f"tcp://127.0.0.1:{(port := free_port())}"
    shared = {"HIPPO_RETAINED_URL": f"s3://{BUCKET}/dask-retained", "HIPPO_OUTPUT_URL": f"s3://{BUCKET}/dask"}
    local_only = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    background("dask", "scheduler", "--port", str(port), *local_only, cwd=tmp_path / "scheduler", env=stack.environment)
    database = stack.hippo("db", "url").stdout.strip()
    logs = []
    for name in ("first", "second"):
        own = tmp_path / name
        variables = {"HIPPO_HOME": str(own / "home"), "TMPDIR": str(own), "HIPPO_DATABASE_URL": database}
        variables["PREFECT_HOME"] = str(own / "prefect")
        worker = ("dask", "worker", scheduler, "--nthreads", "1", "--no-nanny", *local_only)
        logs.append(background(*worker, cwd=own, env=client_environment | shared | variables))
    wait_until(lambda: all("Registered to" in log.read_text() for log in logs))

    stack.json(*run, HIPPO_DASK_SCHEDULER=scheduler, **shared)

    assert exported_to_s3(stack, "dask") == csvs(hippo(*run, "--direct", "--json").json["export_path"])
    assert all("'stage_batch' - Finished in state Completed" in log.read_text() for log in logs)


def test_prefect_yaml_deploys_to_a_work_pool_whose_worker_has_no_checkout(
    stack, client_environment, background, tmp_path
):
    parameters = deliver(stack)
    stack.prefect.post("/work_pools/", json={"name": "team", "type": "process"})
    (tmp_path / "prefect.yaml").write_bytes((REPOSITORY / "prefect.yaml").read_bytes())
    deploy = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
    variables = client_environment | {"HIPPO_WORK_POOL": "team", "PREFECT_WORKER_QUERY_SECONDS": "1"}
    background("prefect", "worker", "start", "--pool", "team", cwd=tmp_path / "worker", env=variables)
    wait_until(lambda: stack.prefect.get("/work_pools/team").json()["base_job_template"])
    subprocess.run(deploy, cwd=tmp_path, env=variables, check=True)
    automations = stack.prefect.post("/automations/filter").json()
    assert {"hippo.ledger": "team"} in [automation["trigger"]["match"] for automation in automations]
    stack.prefect.delete(f"/deployments/{stack.prefect.get('/deployments/name/qa-claims/team').json()['id']}")

    run = stack.run_deployment("claims-pipeline/team", **parameters)

    assert (run["state_type"], revisions(stack)) == ("COMPLETED", 1)
    (event,) = wait_until(lambda: events(stack, run["created"], "hippo.revision.published"))
    assert event["resource"]["hippo.ledger"] == "team"
