"""The sample, through the real Prefect deployment and the real Airflow DAG. The only server tests in `make test`."""

import pytest

from hippo.steps import STEPS
from tests.support.deliveries import csvs, subflows
from tests.support.stack import started_stack, wait_until

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("main_job")]


@pytest.fixture(scope="module")
def stack():
    """Stopped after this file, since even idle servers would slow the other tests down."""
    with started_stack() as made:
        yield made


@pytest.fixture
def direct_export(stack, hippo):
    stack.empty_ledger()
    assert stack.hippo("extract").returncode == 0
    return csvs(hippo("run", "--sample", "--direct", "--json").json["export_path"])


def test_deployment_gives_the_bytes_of_a_direct_run_and_reports_on_it(stack, direct_export):
    run = stack.finished_flow_run(started := stack.start_deployment("claims-pipeline/local"))

    assert run["state_type"] == "COMPLETED"
    assert csvs(stack.home / "output" / "1") == direct_export
    assert run["name"] == started["name"]
    steps = subflows(stack, run)
    assert tuple(step["name"] for step in steps) == tuple(STEPS)
    query = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}}
    (artifact,) = stack.prefect.post("/artifacts/filter", json=query).json()
    assert f"| In-scope claims | {stack.json('metrics')['in_scope_claims']:,} |" in artifact["data"]

    def checks():
        query = {"flows": {"name": {"any_": ["qa-claims"]}}, "sort": "EXPECTED_START_TIME_DESC"}
        query["flow_runs"] = {"expected_start_time": {"after_": steps[-1]["start_time"]}}
        return stack.prefect.post("/flow_runs/filter", json=query).json()

    check = stack.finished_flow_run(wait_until(checks)[0])
    assert (check["state_type"], int(check["parameters"]["revision"])) == ("COMPLETED", 1)


def test_dag_without_conf_gives_the_bytes_of_a_direct_run(stack, direct_export):
    run = stack.json("trigger")

    assert run["tasks"] == {step: {"state": "success", "tries": 1} for step in STEPS}
    assert csvs(stack.home / "output" / "1") == direct_export
    query = {"logs": {"text": {"query": run["run_id"]}}}
    assert "Listed and copied" in stack.prefect.post("/logs/filter", json=query).text
