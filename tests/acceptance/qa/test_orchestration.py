"""QA on the real Prefect server and Airflow scheduler, with its reports on moto's S3 server."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from psycopg.conninfo import conninfo_to_dict

from qa.config import CHECKPOINTS
from qa.request import PROVIDER_TYPES
from tests.support.ledger import PHARMACIES, claim, write
from tests.support.qa_builds import HOSTILE, SCORE, TYPES, OnPostgres, rows, write_parquet
from tests.support.qa_months import month
from tests.support.stack import BUCKET, STACK, dag_run_path, wait_until

pytestmark = STACK
QA_DAG = "core_licensable_data_qa"
AGAIN = {"task_ids": ["report"], "only_failed": False, "dry_run": False}
DOCUMENTED_DEFAULTS = {
    "checkpoint": "rate_object_space",
    "version": "vX_X",
    "sub_version": "2026_01",
    "schema_name": "tq_dev.internal_dev_csong_cld_",
    "db_conn_name": "trino_default",
    "provider_types": PROVIDER_TYPES,
    "filter_payer_ids": [],
}


def stored(stack, prefix):
    """{folder: {file name: text}}"""
    folders = defaultdict(dict)
    for item in stack.s3.list_objects_v2(Bucket=BUCKET, Prefix=f"qa-reports/{prefix}").get("Contents", []):
        _, folder, name = item["Key"].split("/", 2)
        folders[folder][name] = (
            stack.s3.get_object(Bucket=BUCKET, Key=item["Key"])["Body"].read().decode(errors="replace")
        )
    return folders


def artifacts(stack, run_id):
    return stack.prefect.post("/artifacts/filter", json={"artifacts": {"flow_run_id": {"any_": [run_id]}}}).json()


def site(stack):
    return stack.logins["airflow"]["url"]


def label(stack, run, **options):
    query = {"dag_id": run["dag_id"], "run_id": run["dag_run_id"]}
    url = f"{stack.logins['airflow']['url']}/hippo-qa/label"
    return httpx.get(url, params=query, trust_env=False, **{"headers": stack.airflow.headers} | options)


def test_the_dag_and_the_deployment_have_the_documented_parameters(stack):
    params = stack.airflow.get(f"/dags/{QA_DAG}/details").json()["params"]
    form = stack.prefect.get("/deployments/name/qa-checkpoint/local").json()["parameter_openapi_schema"]
    schema = form["properties"]

    assert params.keys() == schema.keys()
    assert form["required"] == ["version"]
    assert all(field["description"] for field in (*params.values(), *schema.values()))
    assert schema["checkpoint"]["enum"] == params["checkpoint"]["schema"]["enum"] == [*CHECKPOINTS, "all"]
    assert {name: params[name]["value"] for name in DOCUMENTED_DEFAULTS} == DOCUMENTED_DEFAULTS
    assert {name: schema[name]["default"] for name in DOCUMENTED_DEFAULTS} == DOCUMENTED_DEFAULTS


@pytest.mark.timeout(900)
def test_two_months_build_at_once_without_waiting_for_qa_and_do_not_mix(stack):
    stack.airflow.patch(f"/dags/{QA_DAG}", json={"is_paused": True})
    try:
        months = [{"sub_version": "2026_01", "baseline": "none"}, {"sub_version": "2026_02", "plant_faults": True}]
        builds = [stack.start_dag("example_cld_build", conf) for conf in months]
        assert [stack.finished_dag_run(build)["state"] for build in builds] == ["success"] * 2
        runs = stack.airflow.get(f"/dags/{QA_DAG}/dagRuns", params={"state": "queued"}).json()["dag_runs"]
        assert len(runs) == 10
        assert not stored(stack, "cld_example_")
    finally:
        stack.airflow.patch(f"/dags/{QA_DAG}", json={"is_paused": False})

    runs = [stack.finished_dag_run(run) for run in runs]
    assert [run["state"] for run in runs] == ["success"] * 10
    for run in runs:
        assert run["dag_run_id"].startswith(run["conf"]["checkpoint"] + "__")
        verdict = re.search(r"\w+: \*\*(\w+)", run["note"])[1]
        assert label(stack, run).json()["text"].split(",")[0] == verdict
        assert len(stack.notified(quote(run["dag_run_id"]), f"{run['conf']['checkpoint']} flagged")) == (
            verdict == "flagged"
        )
        page, report = (site(stack) + path for path in re.findall(r"\]\((/.*?)\)", run["note"]))
        assert "<h2>This checkpoint: " in stack.airflow.get(report).text
        # The faults are planted in February, from the second table on.
        is_faulty = run["conf"]["sub_version"] == "2026_02" and run["conf"]["checkpoint"] != "rate_object_space"
        assert verdict == ("flagged" if is_faulty else "pass"), run["note"]
    assert "5 of 5" in stack.airflow.get(page).text
    assert "example, 2026_02" in stack.airflow.get(page.rsplit("/", 2)[0] + "/").text
    assert httpx.get(page, trust_env=False).status_code == 401
    sample = page.replace("overview.html", "int_combined_result.json")
    assert httpx.get(sample, headers=stack.airflow.headers, trust_env=False).status_code == 404
    checkpoint = runs[0]["conf"]["checkpoint"]
    ran = {name for name, task in stack.task_instances(runs[0]).items() if task["state"] != "skipped"}
    assert ran == {*(f"gate_{name}" for name in CHECKPOINTS), f"check_{checkpoint}", "report"}
    flags = {}
    for files in stored(stack, "cld_example_").values():
        assert {name for name in files if name.endswith(".md")} == {f"{name}_report.md" for name in CHECKPOINTS}
        assert "5 of 5" in files["overview.html"]
        answer = "Release" if "2026_01 · schema" in files["overview.html"] else "Do not release"
        assert f"<h1>{answer}: " in files["overview.html"]
        results = [json.loads(files[f"{name}_result.json"]) for name in CHECKPOINTS]
        (built,) = {result["build"]["sub_version"] for result in results}
        flags[built] = {flag["code"] for result in results for flag in result["flags"]} - {"drift"}
    assert flags["2026_01"] == set()
    assert flags["2026_02"] >= {"row_count_changed", "network_missing", "non_finite_rate"}


def test_a_missing_table_fails_the_dag_at_once_and_leaves_its_report(stack):
    conf = {"checkpoint": "int_combined", "version": "absent", "parquet_dir": ".", "filter_payer_ids": [76, HOSTILE]}

    run = stack.run_dag(QA_DAG, conf)

    assert run["state"] == "failed"
    assert "int_combined: **failed** (missing_table)." in run["note"]
    assert label(stack, run).json() == {"status": "incomplete", "text": "int_combined: failed, build: incomplete"}
    assert label(stack, run, headers={}).status_code == 401
    (script,) = (app for plugin in stack.airflow.get("/plugins").json()["plugins"] for app in plugin["react_apps"])
    served = httpx.get(stack.logins["airflow"]["url"] + script["bundle_url"], trust_env=False)
    assert f"globalThis.{script['name']} =" in served.text
    (message,) = wait_until(lambda: stack.notified(quote(run["dag_run_id"])))
    assert message["title"] == "Hippo: QA of int_combined failed"
    assert stack.task_instances(run)["check_int_combined"]["try_number"] == 1
    (files,) = stored(stack, "cld_absent_").values()
    assert json.loads(files["int_combined_result.json"])["build"]["filter_payer_ids"] == ["76", HOSTILE]


@pytest.mark.timeout(900)
def test_postgresql_tables_pass_through_the_dag_and_the_verdicts_page_reads_s3(stack, settings, tmp_path, monkeypatch):
    url = settings.migration_url.get_secret_value()
    for name in CHECKPOINTS:
        OnPostgres(tmp_path, url, monkeypatch).load(f"tmp_{name}_2026_01", month(), TYPES)
    options = conninfo_to_dict(url)
    connection = {"connection_id": "rates", "conn_type": "generic", "extra": '{"engine": "postgres"}'}
    connection |= {"login": options["user"], "password": options["password"], "schema": options["dbname"]}
    connection |= {"host": options["host"], "port": int(options["port"])}
    stack.airflow.post("/connections", json=connection)
    conf = {"checkpoint": "all", "version": "v1", "schema_name": "cld_", "db_conn_name": "rates", "baseline": "none"}

    run = stack.run_dag(QA_DAG, conf | {"strict": True})

    assert (run["state"], label(stack, run).json()["text"]) == ("success", "build: release")
    assert "Release: 5 checkpoints passed" in run["note"].splitlines()[0]
    offered = stack.airflow.get(f"{site(stack)}/ui/connections/hook_meta").json()
    assert {kind["connection_type"] for kind in offered} >= {"trino", "postgres"}
    (view,) = (view for plugin in stack.airflow.get("/plugins").json()["plugins"] for view in plugin["external_views"])
    assert view["href"] == "/hippo-qa/", "a path alone, so that the login at localhost holds"
    verdicts = stack.airflow.get(site(stack) + view["href"]).text
    (folder,) = re.findall(r"/hippo-qa/(\w+)/overview", run["note"])
    assert folder in stored(stack, "cld_v1_")
    assert re.search(rf'Release: 5 checkpoints passed[^<]*</p>\s*<p class="note">\s*<a href="{folder}/', verdicts)

    stack.airflow.patch(dag_run_path(run), json={"note": f"{run['note']}\nSigned off."})
    stack.airflow.post(f"/dags/{QA_DAG}/clearTaskInstances", json={"dag_run_id": run["dag_run_id"]} | AGAIN)
    assert stack.finished_dag_run(run)["note"] == f"{run['note']}\n\nSigned off."


def test_the_deployment_attaches_its_report_and_is_confined(stack, tmp_path):
    write_parquet(stack.input / "rates" / "tmp_int_combined_2026_01.parquet", rows(3, **{SCORE: 0}))
    parameters = {"checkpoint": "int_combined", "version": "deployed"}

    started = [
        stack.start_deployment("qa-checkpoint/local", parquet_dir=folder, **parameters)
        for folder in ("rates", str(tmp_path))
    ]

    inside, outside = map(stack.finished_flow_run, started)
    (files,) = stored(stack, "cld_deployed_").values()
    assert inside["state_type"] == "COMPLETED"
    assert (inside["name"], sorted(inside["tags"])) == (started[0]["name"], ["hold", "int_combined"])
    assert [artifact["data"] for artifact in artifacts(stack, inside["id"])] == [files["int_combined_report.md"]]
    tasks = stack.prefect.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [inside["id"]]}}}).json()
    assert {task["name"] for task in tasks} == {"find_build", "check_int_combined"}
    assert "outside the input root" in outside["state"]["message"]
    titles = [[message["title"] for message in stack.notified(run["id"])] for run in (inside, outside)]
    assert titles == [["Hippo: QA of int_combined flagged"], ["Hippo: QA run failed"]]


@pytest.mark.sweep
@pytest.mark.parametrize("dead", [False, True])
def test_a_flag_in_the_dag_is_told_once_and_a_dead_webhook_fails_nothing(stack, monkeypatch, dead):
    write_parquet(stack.input / "told" / "tmp_int_combined_2026_01.parquet", rows(3, **{SCORE: 0}))
    parameters = {"checkpoint": "int_combined", "version": f"told_{dead}", "parquet_dir": "told"}
    monkeypatch.setattr(stack.hook, "dead", dead)

    run = stack.run_dag(QA_DAG, parameters)

    assert run["state"] == "success"
    assert len(stack.notified(quote(run["dag_run_id"]), "flagged")) == (not dead)
    if dead:
        assert stack.run_deployment("qa-checkpoint/local", **parameters)["state_type"] == "COMPLETED"
        assert stack.hook.hung_up >= 2


def test_the_command_uses_a_block_s_connection_and_reports_a_strict_failure(stack, settings, tmp_path, monkeypatch):
    url = settings.migration_url.get_secret_value().replace("postgresql:", "postgresql+psycopg:")
    OnPostgres(tmp_path, settings.migration_url.get_secret_value(), monkeypatch).load(
        "tmp_int_combined_2026_01", rows(3, **{SCORE: 0}), TYPES
    )
    save_block = (
        "import sys; from hippo.settings import Settings; from deployments.prefect_server import connect;"
        "connect(Settings.load()); from prefect_sqlalchemy import SqlAlchemyConnector as Block;"
        "Block(connection_info=sys.stdin.read()).save('rates-db')"
    )
    url = url.replace("@/", "@localhost/")  # a block needs a host; the socket in the query overrides it
    subprocess.run([sys.executable, "-c", save_block], input=url, text=True, env=stack.environment, check=True)

    options = ["--checkpoint", "int_combined", "--version", "v1", "--schema-name", "cld_", "--db-conn-name", "rates_db"]
    result = stack.hippo("qa", "run", *options, "--strict", "--json")

    assert result.returncode == 3, result.stderr
    assert json.loads(result.stdout)["row_count"] == 3
    assert "Prefect run: http" in result.stderr


def test_the_flow_retries_a_transient_failure_with_backoff(stack, tmp_path):
    no_server = {"HIPPO_CONN_TRINO_DEFAULT": f"postgresql:///db?host={tmp_path}", "HIPPO_RETRY_DELAY_SECONDS": "1"}

    result = stack.hippo("qa", "run", "--version", "retried", **no_server)

    assert result.returncode == 4
    assert "Retry 1 of 2 in 1 s" in result.stderr
    assert "Retry 2 of 2 in 2 s" in result.stderr


def test_the_claims_suite_follows_even_a_quarantine_by_event_and_by_asset(stack):
    write(stack.input / "for-qa" / "pharmacies" / "pharmacies.csv", PHARMACIES)
    write(stack.input / "for-qa" / "claims" / "claims.json", [claim(424242)])
    write(stack.input / "for-qa" / "claims" / "cut-off.json", "[{")
    conf = {"pharmacy_dirs": ["for-qa/pharmacies"], "claim_dirs": ["for-qa/claims"], "quarantine": True}
    stack.empty_ledger()
    deployment = stack.prefect.get("/deployments/name/qa-claims/local").json()["id"]

    def deployment_runs():
        query = {"flow_runs": {"deployment_id": {"any_": [deployment]}}}
        return {run["id"]: run for run in stack.prefect.post("/flow_runs/filter", json=query).json()}

    def dag_runs():
        return stack.airflow.get("/dags/hippo_claims_qa/dagRuns").json()["dag_runs"]

    earlier = deployment_runs()
    stack.airflow.patch("/dags/hippo_claims_qa", json={"is_paused": False})
    try:
        run = stack.run_dag("hippo_claims_pipeline", conf)
        assert run["state"] == "failed"
        updates = stack.airflow.get("/assets/events", params={"source_run_id": run["dag_run_id"]}).json()
        assert [update["extra"] for update in updates["asset_events"]] == [{"revision": 1}]
        # Only the first revision: the run may also answer other tests' publications, whose ledger is gone.
        first_check = f"{dag_run_path(stack.finished_dag_run(wait_until(dag_runs)[-1]))}/taskInstances/check_revision/0"
        assert stack.airflow.get(first_check).json()["state"] == "success"
        assert label(stack, run).json()["text"] == "Published revision 1. Files quarantined: 1"
        (report,) = re.findall(r"Revision 1: \*\*pass\*\*\. \[Report\]\((.*?)\)", dag_runs()[-1]["note"])
        assert "Views against exports" in stack.airflow.get(site(stack) + report).text
    finally:
        stack.airflow.patch("/dags/hippo_claims_qa", json={"is_paused": True})

    (triggered,) = wait_until(lambda: [run for key, run in deployment_runs().items() if key not in earlier])
    assert stack.finished_flow_run(triggered)["state_type"] == "COMPLETED"
    assert stack.finished_flow_run(triggered)["name"].startswith("qa-claims-revision-")
    (report,) = artifacts(stack, triggered["id"])
    assert "Verdict: PASS" in report["data"]
    assert "Views against exports" in report["data"]


def test_in_a_team_s_own_airflow_the_dag_needs_no_prefect_and_no_ledger(settings, tmp_path, monkeypatch):
    url = settings.migration_url.get_secret_value()
    OnPostgres(tmp_path, url, monkeypatch).load("tmp_rate_object_space_2026_01", rows(3), TYPES)
    options = conninfo_to_dict(url)
    connection = {"conn_type": "postgres", "login": options["user"], "password": options["password"]}
    connection |= {"host": options["host"], "port": int(options["port"]), "schema": options["dbname"]}
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "qa.py").write_text("from airflow_dags.core_licensable_data_qa import dag  # noqa")
    environment = os.environ | {
        "HIPPO_HOME": str(tmp_path / "own"),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_TRINO_DEFAULT": json.dumps(connection),
    }
    airflow = Path(sys.executable).with_name("airflow")

    for command in (["db", "migrate"], ["dags", "test", QA_DAG, "--conf", '{"version": "v1", "schema_name": "cld_"}']):
        result = subprocess.run([airflow, *command], env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]

    (report,) = (tmp_path / "own").glob("qa-reports/cld_v1_all_*/rate_object_space_report.md")
    assert "No flags in 3 rows" in report.read_text()
    assert [path.name for path in (tmp_path / "own").iterdir()] == ["qa-reports"]
