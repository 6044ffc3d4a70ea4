"""The deployment, the DAG and the command, on the real Prefect server and Airflow scheduler."""

import json
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil
import pytest

from hippo.steps import STEPS
from tests.support.deliveries import (
    DAG,
    deliver,
    events,
    fail_staging_of_claims,
    revisions,
    run_arguments,
    subflows,
    task_log,
    with_feed,
)
from tests.support.ledger import claim, write
from tests.support.nadac import price_list, rate
from tests.support.stack import RETRY_DELAY_SECONDS, STACK, dag_run_path, finished, wait_until

pytestmark = STACK
DEPLOYMENT = "claims-pipeline/local"
MARKER = "MARKER-7f3a"
MALFORMED = f'[{json.dumps(claim(1))}, {{"id": "{MARKER}'


def states(stack, run):
    return {name: (task["state"], task["try_number"]) for name, task in stack.task_instances(run).items()}


@pytest.mark.sweep
def test_the_deployment_and_the_dag_load_nadac(stack):
    parameters = deliver(stack)
    for name, week, per_unit in (("first", "2024-03-06", 1), ("second", "2024-03-13", 2)):
        write(stack.input / f"nadac-{name}" / "week.csv", price_list(rate("2024-03-01", week, per_unit)))

    assert stack.run_deployment(DEPLOYMENT, **parameters, nadac_dirs=["nadac-first"])["state_type"] == "COMPLETED"
    assert stack.run_dag(DAG, {"nadac_dirs": ["nadac-second"]})["state"] == "success"

    for revision, margin in ((1, "8.000000"), (2, "6.000000")):
        assert (stack.home / f"output/{revision}/nadac_margins.csv").read_text().split(",")[-3] == margin


def test_a_feed_is_loaded_by_the_deployment_and_read_again_by_the_dag(stack):
    parameters = with_feed(deliver(stack))
    definition = Path(parameters["feeds"][0])
    feeds = {"feeds": [str(definition.relative_to(stack.input))]}
    values = "SELECT non_reversed_value FROM analytics.feeds WHERE feed = 'acme'"

    assert stack.run_deployment(DEPLOYMENT, **parameters | feeds)["state_type"] == "COMPLETED"
    assert stack.sql(values) == [(7,)]
    definition.write_text(definition.read_text().replace("price: P", "price: {sum: [P, P]}"))
    assert stack.run_dag(DAG, feeds | {"reread": True})["state"] == "success"
    assert stack.sql(values) == [(14,)]


def test_flow_retries_a_transient_failure_and_recovers(stack):
    parameters = deliver(stack)
    attempts = fail_staging_of_claims(stack, times=2)

    result = stack.hippo(*run_arguments(parameters), HIPPO_RETRY_DELAY_SECONDS="0.1")

    assert (result.returncode, attempts(), revisions(stack)) == (0, 3, 1)
    assert "Retry 1 of 2 in 0.1 s" in result.stderr
    assert "Retry 2 of 2 in 0.2 s" in result.stderr


def test_flow_gives_up_after_two_retries(stack):
    parameters = deliver(stack)
    attempts = fail_staging_of_claims(stack, times=99)

    result = stack.hippo(*run_arguments(parameters), HIPPO_RETRY_DELAY_SECONDS="0.1")

    assert (result.returncode, attempts(), revisions(stack)) == (4, 3, 0)
    assert "Traceback" not in result.stderr
    assert len(stack.notified(result.stderr.split()[1])) == 1


def test_dag_retries_with_backoff_and_a_failed_export_leaves_the_publication(stack):
    parameters = deliver(stack)
    attempts = fail_staging_of_claims(stack, times=2)
    obstacle = write(stack.home / "output", "a file where the folder should be")

    run = stack.run_dag(DAG, parameters)

    obstacle.unlink()
    assert run["state"] == "failed"
    # Three tries by Airflow for three attempts: the flow made no retries of its own.
    assert attempts() == 3
    assert states(stack, run) == dict.fromkeys(STEPS, ("success", 1)) | {
        "stage_claims": ("success", 3),
        "export_metrics": ("failed", 1),
        "finalize_run": ("failed", 1),
    }
    tries = stack.airflow.get(f"{dag_run_path(run)}/taskInstances/stage_claims/tries").json()["task_instances"]
    time = datetime.fromisoformat
    tries.sort(key=lambda attempt: attempt["try_number"])
    first, second = ((time(b["start_date"]) - time(a["end_date"])).total_seconds() for a, b in pairwise(tries))
    assert first >= RETRY_DELAY_SECONDS
    assert second >= 2 * RETRY_DELAY_SECONDS
    assert stack.json("metrics")["revision"] == 1
    (event,) = wait_until(lambda: events(stack, run["start_date"], "hippo.revision.published"))
    assert event["payload"] == {"revision": 1, "ledger": event["resource"]["hippo.ledger"]}
    (message,) = wait_until(lambda: stack.notified(quote(run["dag_run_id"])))
    assert "export_metrics" in message["message"]


def test_malformed_file_is_tried_once_and_nothing_leaks(stack):
    invalid = [claim(2, price=MARKER), claim(3, id=MARKER), claim(4)]
    parameters = deliver(stack, {"a.json": invalid, "cut-off.json": MALFORMED})

    dag_run = stack.start_dag(DAG, parameters)
    flow_run = stack.run_deployment(DEPLOYMENT, **parameters)
    dag_run = stack.finished_dag_run(dag_run)

    assert (dag_run["state"], flow_run["state_type"], revisions(stack)) == ("failed", "FAILED", 0)
    assert (
        states(stack, dag_run)["reconcile_validate_publish"] == states(stack, dag_run)["finalize_run"] == ("failed", 1)
    )
    assert "cut-off.json" in task_log(stack, dag_run, "finalize_run")
    assert "cut-off.json" in flow_run["state"]["message"]
    (failed,) = (step for step in subflows(stack, flow_run) if step["name"] == "reconcile_validate_publish")
    query = {"task_runs": {"flow_run_id": {"any_": [failed["id"]]}}}
    assert [task["run_count"] for task in stack.prefect.post("/task_runs/filter", json=query).json()] == [1]

    Path(parameters["claim_dirs"][0], "cut-off.json").unlink()
    assert stack.json(*run_arguments(parameters))["invalid_records"] == 2
    assert MARKER in str(stack.sql("SELECT * FROM evidence.invalid_records"))
    recorded = everything_recorded(stack)
    assert "cut-off.json" in recorded
    for secret in (MARKER, *passwords(stack)):
        assert secret not in recorded


def everything_recorded(stack):
    """Every row of Prefect's and Airflow's databases, every log, and every result file."""
    texts = []
    for database in ("prefect", "airflow"):
        with stack.admin(database) as db:
            for (table,) in db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
                texts += [row for (row,) in db.execute(f'SELECT t::text FROM "{table}" t')]
    files = [*stack.home.rglob("*.log"), *stack.home.rglob("*.conf"), *stack.home.glob("prefect/results/*")]
    return "\n".join(texts + [path.read_text(errors="replace") for path in files])


def passwords(stack):
    variables = stack.json("env")
    urls = (stack.hippo("db", "url").stdout, variables["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"])
    return [
        *(login["password"] for login in stack.logins.values()),
        *(url.partition("@")[0].rpartition(":")[2] for url in urls),
        variables["AIRFLOW__API_AUTH__JWT_SECRET"],
        stack.environment["AWS_SECRET_ACCESS_KEY"],
    ]


def test_triggers_are_confined_to_the_input_root(stack, tmp_path):
    parameters = deliver(stack)
    outside = write(tmp_path / "claims" / "claims.json", [claim(5)]).parent
    (stack.input / "link").symlink_to(outside)

    trigger = stack.popen("trigger", "--json", "--conf", json.dumps(parameters | {"claim_dirs": [str(outside)]}))
    flow_run = stack.run_deployment(DEPLOYMENT, **parameters | {"claim_dirs": ["link"]})
    trigger = finished(trigger)

    assert "symlink" in flow_run["state"]["message"]
    assert json.loads(trigger.stdout)["tasks"]["freeze_manifest"] == {"state": "failed", "tries": 1}
    assert "outside the input root" in trigger.stderr
    assert (trigger.returncode, revisions(stack)) == (3, 0)


def test_servers_refuse_anonymous_calls_and_bind_loopback(stack):
    prefect, airflow = stack.logins["prefect"]["url"], stack.logins["airflow"]["url"]
    with httpx.Client(trust_env=False, timeout=60) as anonymous:
        assert anonymous.post(f"{prefect}/api/flow_runs/filter").status_code == 401
        assert anonymous.post(f"{prefect}/api/flow_runs/filter", auth=("admin", "admin")).status_code == 401
        assert anonymous.get(f"{airflow}/api/v2/dags").status_code == 401
        assert anonymous.get(f"{airflow}/auth/token").status_code == 403
        from_a_page = anonymous.get(f"{prefect}/api/health", headers={"Origin": "http://elsewhere.example"})
        assert "access-control-allow-origin" not in from_a_page.headers

    services = [psutil.Process(int(path.read_text())) for path in stack.home.glob("stack/*/supervisord.pid")]
    processes = [child for service in services for child in service.children()]
    listening = {
        connection.laddr.ip
        for process in processes
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    for name in ("stack", "prefect", "airflow"):
        assert (stack.home / name).stat().st_mode & 0o077 == 0
