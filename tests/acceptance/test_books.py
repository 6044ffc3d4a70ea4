"""Dry runs, quarantine and their messages, on the real Prefect server and Airflow scheduler."""

import json
from datetime import UTC, datetime
from urllib.parse import quote
from uuid import uuid4

import pytest

from hippo import audit
from tests.support.deliveries import DAG, deliver, events, revisions, run_arguments, task_log
from tests.support.ledger import NDC, NPI, claim, write
from tests.support.stack import STACK, wait_until

pytestmark = STACK
DEPLOYMENT = "claims-pipeline/local"
MARKER = "MARKER-91c2"
FEED = """\
name: {name}
files: {name}
id: [TXN]
fields: {{npi: NPI, ndc: NDC, price: PAID, quantity: QTY, timestamp: DOS}}
expect_every: 1 hour
"""


def on_prefect(stack, parameters):
    """Each returns whether the run succeeded, what it showed, and a part of its link."""
    run = stack.run_deployment(DEPLOYMENT, **parameters)
    query = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}, "key": {"any_": ["claims-run"]}}}
    (artifact,) = stack.prefect.post("/artifacts/filter", json=query).json()
    return run["state_type"] == "COMPLETED", artifact["data"], run["id"]


def on_airflow(stack, parameters):
    run = stack.run_dag(DAG, parameters)
    updates = stack.airflow.get("/assets/events", params={"source_run_id": run["dag_run_id"]}).json()
    assert updates["total_entries"] == (0 if parameters.get("dry_run") else 1)  # a quarantine does publish
    return run["state"] == "success", task_log(stack, run, "finalize_run"), quote(run["dag_run_id"])


@pytest.mark.parametrize("trigger", [on_prefect, pytest.param(on_airflow, marks=pytest.mark.sweep)])
def test_a_dry_run_is_silent_and_a_quarantine_a_moved_month_and_an_overdue_feed_are_each_told_once(stack, trigger):
    parameters, name = deliver(stack), f"feed{uuid4().hex[:8]}"
    write(stack.input / name / "a.csv", f"TXN,NPI,NDC,PAID,QTY,DOS\n{MARKER},{NPI},{NDC},5,1,2024-02-01\n")
    feed = write(stack.input / f"{name}.yaml", FEED.format(name=name))
    stack.json(*run_arguments(parameters), "--feed", feed, "--direct", "--no-export")
    audit.close(stack.settings, "2024-03", "signed off", accept_open_items=True)  # other tests leave failed runs
    stack.sql("UPDATE ledger.revisions SET published_at = published_at - interval '2 hours'")
    claims = stack.input / parameters["claim_dirs"][0]
    write(claims / "late.json", [claim(3, price=6.75), claim(4, price=MARKER)])
    since = datetime.now(UTC).isoformat()

    succeeded, shown, link = trigger(stack, parameters | {"dry_run": True})
    assert (succeeded, revisions(stack), stack.notified(link)) == (True, 2, [])
    assert all(text in shown for text in ("Dry run", "6.75", "Rejected records"))

    write(claims / "cut.json", f'[{{"id": "{MARKER}')
    succeeded, shown, link = trigger(stack, parameters | {"quarantine": True})
    assert (succeeded, revisions(stack)) == (False, 3)
    assert "Revision 3" in shown
    told = wait_until(lambda: stack.notified(link)[2:] and stack.notified(link))
    assert sorted(message["title"].removeprefix("Hippo: ") for message in told) == [
        f"Feed {name} is overdue",
        "Files quarantined: 1",
        "Revision 3 moved the closed month 2024-03",
    ]
    assert MARKER not in json.dumps(told)
    for kind in ("file.quarantined", "feed.overdue", "month.moved", "revision.published"):
        assert len(wait_until(lambda kind=kind: events(stack, since, f"hippo.{kind}"))) == 1
    (claims / "cut.json").unlink()
    stack.json(*run_arguments(parameters), "--direct", "--no-export")
    assert len(stack.notified("", name)) == 1
    assert stack.notified(link) == told
