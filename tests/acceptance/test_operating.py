"""What an operator does in Prefect's and Airflow's UIs, and what they then hear."""

import os
import signal
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import psycopg

from hippo.pipeline import run_direct
from hippo.request import RunRequest
from tests.support.deliveries import (
    DAG,
    deliver,
    events,
    export_held,
    run_held_in_staging,
    staging_held,
    subflows,
    task_log,
)
from tests.support.ledger import claim, write
from tests.support.stack import STACK, finished, wait_until

pytestmark = STACK
DEPLOYMENT = "claims-pipeline/local"


def retry(stack, run):
    """What the Retry button sends."""
    state = {"type": "SCHEDULED", "name": "AwaitingRetry"}
    stack.prefect.post(f"/flow_runs/{run['id']}/set_state", json={"state": state})


def log_of(stack, run):
    of_run = {"logs": {"flow_run_id": {"any_": [run["id"]]}}, "sort": "TIMESTAMP_ASC"}
    return [line["message"] for line in stack.prefect.post("/logs/filter", json=of_run).json()]


def clear(stack, run, *tasks):
    body = {"dry_run": False, "only_failed": False, "dag_run_id": run["dag_run_id"], "task_ids": tasks}
    stack.airflow.post(f"/dags/{DAG}/clearTaskInstances", json=body)


def test_a_hold_speaks_of_the_form_and_is_announced_once_despite_a_retry(stack):
    parameters = deliver(stack, [claim(1), *(claim(n, price="PRIVATE") for n in range(2, 300))])
    parameters["claim_dirs"] = [f" {parameters['claim_dirs'][0]} ", ""]
    since = datetime.now(UTC).isoformat()

    dag_run = stack.start_dag(DAG, parameters)
    flow_run = stack.run_deployment(DEPLOYMENT, **parameters)
    dag_run = stack.finished_dag_run(dag_run)
    retry(stack, flow_run)
    flow_run = stack.finished_flow_run(flow_run)

    assert (flow_run["run_count"], flow_run["tags"]) == (2, ["held"])
    assert "Held: nothing was published" in dag_run["note"].splitlines()[0]
    assert '"frames":[]' in task_log(stack, dag_run, "finalize_run"), "a traceback would hide the message"
    wait_until(lambda: log_of(stack, flow_run).count("Finished in state Failed") == 2)
    assert [line[:19] for line in log_of(stack, flow_run) if "is held" in line] == ["Publication is held"] * 2
    for shown in (flow_run["state"]["message"], task_log(stack, dag_run, "finalize_run")):
        assert "--accept" not in shown
        assert "accept_anomalies" in shown
        assert "even on a repaired file: start a new run" in shown
    for run in (flow_run["id"], f"/dags/{DAG}/runs/"):
        (message,) = wait_until(lambda run=run: stack.notified(run, "held"))
        assert "PRIVATE" not in message["message"]
    assert len(wait_until(lambda: (held := events(stack, since, "hippo.run.held"))[1:] and held)) == 2


def deliver_beside_an_overdue_feed(stack, name):
    parameters = deliver(stack)
    write(stack.input / name / "a.csv", "id,npi,ndc,price,quantity,timestamp\n")
    fields = "{npi: npi, ndc: ndc, price: price, quantity: quantity, timestamp: timestamp}"
    definition = f"{{name: {name}, files: {name}, id: [id], fields: {fields}, expect_every: 1 hour}}"
    feeds = [str(write(stack.input / f"{name}.yaml", definition))]
    run_direct(stack.settings, RunRequest(pharmacy_dirs=parameters["pharmacy_dirs"], feeds=feeds, export=False))
    stack.sql("UPDATE ledger.revisions SET published_at = published_at - interval '2 hours'")
    return parameters


def test_retry_of_a_finished_run_announces_nothing_again(stack):
    flow_run = stack.run_deployment(DEPLOYMENT, **deliver_beside_an_overdue_feed(stack, "acme"))
    retry(stack, flow_run)
    assert stack.finished_flow_run(flow_run)["state_type"] == "COMPLETED"

    query = {"artifacts": {"flow_run_id": {"any_": [flow_run["id"]]}}}
    first, again = sorted(stack.prefect.post("/artifacts/filter", json=query).json(), key=lambda it: it["created"])
    assert "| Gross value | 20.00 |" in first["data"]
    assert "had already published revision 2" in again["data"]
    assert "Claims added" not in again["data"]

    dag_run = stack.run_dag(DAG, deliver_beside_an_overdue_feed(stack, "zenith"))
    assert "20.00" in task_log(stack, dag_run, "finalize_run")
    clear(stack, dag_run, "export_metrics", "finalize_run")
    assert stack.finished_dag_run(dag_run)["state"] == "success"
    assert stack.task_instances(dag_run)["export_metrics"]["state"] == "skipped"
    assert "had already published" in task_log(stack, dag_run, "finalize_run", attempt=2)

    updates = stack.airflow.get("/assets/events", params={"source_run_id": dag_run["dag_run_id"]}).json()
    assert updates["total_entries"] == 1
    assert len(events(stack, flow_run["created"], "hippo.revision.published")) == 2
    assert [len(stack.notified(f"feed {name} is overdue")) for name in ("acme", "zenith")] == [1, 1]
    assert len(events(stack, flow_run["created"], "hippo.feed.overdue")) == 2


def test_a_killed_command_shows_as_crashed_and_is_announced(stack):
    with run_held_in_staging(stack, deliver(stack)) as process:
        os.killpg(process.pid, signal.SIGKILL)
        link = finished(process).stderr.split()[1]

    run = stack.finished_flow_run({"id": link.rpartition("/")[2]})

    assert run["state_type"] == subflows(stack, run)[-1]["state_type"] == "CRASHED"
    assert "was killed" in log_of(stack, run)[-2]
    (message,) = wait_until(lambda: stack.notified(link, "failed"))
    assert "killed" in message["message"]


def test_a_killed_run_of_the_deployment_is_announced_and_leaves_no_step_running(stack):
    parameters = deliver(stack)
    runner = psutil.Process(int((stack.home / "stack/runners/deployments.pid").read_text()))
    with staging_held(stack) as is_waiting:
        run = stack.start_deployment(DEPLOYMENT, **parameters)
        wait_until(is_waiting)
        (process,) = (it for it in runner.children() if it.environ().get("PREFECT__FLOW_RUN_ID") == run["id"])
        process.kill()
        (message,) = wait_until(lambda: stack.notified(run["id"]), 60)

    assert "killed" in message["message"]
    assert subflows(stack, run)[-1]["state_type"] == "CRASHED"


def test_a_run_cancelled_after_it_published_says_so_and_its_revision_gets_its_event_and_qa(stack):
    parameters = deliver(stack)
    with export_held(stack) as is_waiting:
        run = stack.start_deployment(DEPLOYMENT, **parameters)
        wait_until(is_waiting)
        stack.prefect.post(f"/flow_runs/{run['id']}/set_state", json={"state": {"type": "CANCELLING"}})
        run = stack.finished_flow_run(run)

    assert (run["state_type"], run["tags"]) == ("CANCELLED", ["published"])
    assert any("had published revision 1 before it was stopped" in line for line in log_of(stack, run))
    (event,) = wait_until(lambda: events(stack, run["created"], "hippo.revision.published"))
    assert event["payload"]["revision"] == 1
    since = {"start_time": {"after_": event["occurred"]}}
    query = {"flows": {"name": {"any_": ["qa-claims"]}}, "flow_runs": since}
    check = stack.finished_flow_run(wait_until(lambda: stack.prefect.post("/flow_runs/filter", json=query).json())[-1])
    assert (check["state_type"], check["name"]) == ("COMPLETED", "qa-claims-revision-1")


def test_the_next_dag_run_announces_a_revision_whose_export_failed(stack):
    parameters = deliver(stack)
    obstacle = write(stack.home / "output", "a file where the folder should be")
    failed = stack.run_dag(DAG, parameters)
    obstacle.unlink()
    write(Path(parameters["claim_dirs"][0], "later.json"), [claim(3)])

    later = stack.run_dag(DAG, parameters)

    assert "Published revision 1, then failed" in failed["note"].splitlines()[0]
    assert "Published revision 2" in later["note"].splitlines()[0]
    updates = stack.airflow.get("/assets/events", params={"source_run_id": later["dag_run_id"]}).json()
    assert [update["extra"] for update in updates["asset_events"]] == [{"revision": 2, "earlier_revisions": [1]}]
    wait_until(lambda: stack.sql("SELECT DISTINCT unannounced FROM ledger.runs") == [([],)], 30)


def test_a_run_that_hippo_down_stopped_is_crashed_and_announced_after_hippo_up(stack):
    parameters = deliver(stack)
    with suppress(psycopg.OperationalError), staging_held(stack) as is_waiting:  # its connection ends too
        run = stack.start_deployment(DEPLOYMENT, **parameters)
        wait_until(is_waiting)
        assert stack.hippo("down").returncode == 0

    stack.start()

    run = stack.finished_flow_run(run)
    assert run["state_type"] == subflows(stack, run)[-1]["state_type"] == "CRASHED"
    assert "This run published nothing." in log_of(stack, run)
    (event,) = wait_until(lambda: events(stack, run["created"], "hippo.run.failed"))
    assert event["payload"]["link"].endswith(run["id"])
    assert len(stack.notified(run["id"], "failed")) == 1


def test_a_restart_keeps_what_the_operator_set_and_qa_answers_to_this_ledger_alone(stack):
    def read():
        return stack.prefect.get("/deployments/name/qa-checkpoint/local").json()

    def automation():
        return next(
            it for it in stack.prefect.post("/automations/filter").json() if it["name"].startswith("Check each")
        )

    path, before = f"/deployments/{read()['id']}", automation()
    stack.prefect.post(f"{path}/schedules", json=[{"schedule": {"cron": "0 0 29 2 *"}, "active": True}])
    stack.prefect.patch(path, json={"tags": ["mine"], "parameters": {"strict": False}, "concurrency_limit": 9})
    stack.prefect.patch(f"/automations/{before['id']}", json={"enabled": False})

    os.kill(int((stack.home / "stack/runners/deployments.pid").read_text()), signal.SIGKILL)
    wait_until(lambda: [it for it in stack.prefect.post("/automations/filter").json() if it["id"] != before["id"]])

    after, deployment = automation(), read()
    stack.prefect.patch(f"/automations/{after['id']}", json={"enabled": True})
    assert [it["schedule"]["cron"] for it in deployment["schedules"]] == ["0 0 29 2 *"]
    assert (deployment["tags"], deployment["parameters"]) == (["mine"], {"strict": False})
    assert (deployment["global_concurrency_limit"]["limit"], after["enabled"]) == (9, False)
    assert after["trigger"]["match"] == {"hippo.ledger": (stack.home / "announced/ledger-name").read_text()}


def test_prefects_pages_may_reach_no_other_host_and_airflow_has_its_asset_graph(stack):
    page = httpx.get(stack.logins["prefect"]["url"] + "/v2/", trust_env=False)
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    link = httpx.get(stack.logins["prefect"]["url"] + "/runs/flow-run/any", trust_env=False)
    assert link.text.count("/login?redirect=") == 1

    graph = stack.airflow.get(stack.logins["airflow"]["url"] + "/ui/dependencies").json()
    assert "hippo_publications" in [node["label"] for node in graph["nodes"]]
