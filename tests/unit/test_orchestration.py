"""What can be checked of the flows, the DAG and the stack without starting a server."""

import inspect
import json
import os
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from deployments.endpoints import Endpoint
from deployments.sample_input import extract_sample
from deployments.services import SERVICES
from flows.settings import FlowSettings
from hippo.errors import ConfigError
from hippo.request import OPTIONS, RunRequest
from hippo.settings import Settings
from hippo.steps import STEPS
from tests.support.ledger import write

REPOSITORY = Path(__file__).parents[2]


def python(tmp_path, function):
    """Runs a function in a process of its own, because Prefect and Airflow take their settings on import."""
    code = f"{inspect.getsource(function)}\nimport json; print(json.dumps({function.__name__}(), default=str))"
    homes = {name: str(tmp_path) for name in ("AIRFLOW_HOME", "PREFECT_HOME", "HIPPO_HOME")}
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | homes, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def describe_dag():
    import sys

    from airflow_dags.claims import dag

    return {
        "edges": {task.task_id: sorted(task.downstream_task_ids) for task in dag.tasks},
        "retries": {
            task.task_id: [task.retries, task.retry_delay, task.retry_exponential_backoff, task.max_retry_delay]
            for task in dag.tasks
        },
        "finalizer": dag.get_task("finalize_run").trigger_rule.value,
        "params": dag.params.dump(),
        "imports_prefect": "prefect" in sys.modules,
    }


def test_dag_has_the_documented_graph(tmp_path):
    dag = python(tmp_path, describe_dag)

    stages = ["stage_claims", "stage_pharmacies", "stage_reverts"]
    assert dag["edges"] == {
        "freeze_manifest": stages,
        **{stage: ["reconcile_validate_publish"] for stage in stages},
        "reconcile_validate_publish": ["export_metrics"],
        "export_metrics": ["finalize_run"],
        "finalize_run": [],
    }
    assert set(dag["edges"]) == set(STEPS)
    assert [dag["retries"][stage] for stage in stages] == [[2, "0:00:30", 2.0, "0:05:00"]] * 3
    assert dag["finalizer"] == "all_done"
    assert dag["params"] == RunRequest().model_dump()
    assert not dag["imports_prefect"]


def describe_verdicts():
    from airflow_dags.verdicts import Checked, CheckedRevisions, Verdict, note

    def check(subject, status, verdict=None, missing=0):
        headline = f"{verdict}: *Payer* 7" if verdict else ""
        codes = ["a_long_code_of_a_flag"] * 20
        return Verdict(subject, status, codes, [], "cld_v1", f"{subject}_report.md", verdict, headline, missing)

    early, last, held = (
        check("a", "pass", "incomplete", 1),
        check("b", "pass", "release"),
        check("c", "flagged", "hold"),
    )
    runs = [Checked([early]), Checked([held]), Checked([last, early]), Checked([early, last], 1), Checked([], 1)]
    revisions = [check("Revision 1", "pass"), check("Revision 2", "flagged")._replace(codes=["rejects"])]
    runs += [CheckedRevisions(revisions), Checked([])]
    first = note(Checked([early, last, held]), "/hippo-qa")
    return {
        "labels": [list(run.label("a__2026").values()) for run in runs],
        "notes": [
            first,
            note(Checked([last]), "/hippo-qa", f"Mine, before\n{first} and after"),
            note(Checked([]), "/hippo-qa", f"{first}\nMine"),
        ],
    }


def test_a_qa_run_is_labelled_with_its_build_s_verdict_and_its_note_keeps_what_a_person_wrote(tmp_path):
    shown = python(tmp_path, describe_verdicts)

    assert shown["labels"] == [
        ["incomplete", "pass, build: incomplete"],
        ["hold", "c: flagged, build: do not release"],
        ["release", "build: release"],
        *[["incomplete", "build: incomplete"]] * 2,
        ["flagged", "Revision 2: flagged (rejects), and 1 more checked"],
        [],
    ]
    first, again, without_verdict = (
        note.replace("\N{INVISIBLE SEPARATOR}", "").split("\n\n") for note in shown["notes"]
    )
    page = "[The build's page](/hippo-qa/cld_v1/overview.html)"
    assert first == [r"hold: \*Payer\* 7", page, "a: **pass**", "b: **pass**", "c: **flagged**"]
    assert (again[0], again[3:], without_verdict) == (r"release: \*Payer\* 7", ["Mine, before\n and after"], ["Mine"])


def test_a_form_drops_blank_lines_and_outer_spaces_and_refuses_unknown_names():
    typed = {"claim_dirs": [" a \n", "", "b\r", " "], "archive": " ", "replace": None}

    assert RunRequest.from_form(typed) == RunRequest(claim_dirs=["a", "b"])
    assert RunRequest.from_form({"claim_dirs": [""]}).revert_dirs == ["reverts"]
    with pytest.raises(ConfigError, match="Check claim_dir in the conf"):
        RunRequest.from_form({"claim_dir": ["mistyped"]})


def describe_flow():
    from flows.artifacts import markdown
    from flows.claims import claims_pipeline
    from hippo.figures import _CHANGES, _FIGURES
    from hippo.ledger.summary import RunSummary

    hostile = "<b>[x](y)|*\n# z"
    summary = RunSummary(
        run_key="k",
        revision=1,
        new_revision=True,
        figures=dict.fromkeys(_FIGURES, 0),
        export_path=None,
        changes={name: 0 for row in _CHANGES for name in row[1:] if name},
        quality=[{"detail": hostile}],
        notes=[],
    )
    return {"parameters": claims_pipeline.parameters.properties, "artifact": markdown(summary)}


def test_flow_describes_every_option_of_a_run_and_its_artifact_keeps_text_as_text(tmp_path):
    flow = python(tmp_path, describe_flow)

    assert {name: field["default"] for name, field in flow["parameters"].items()} == RunRequest().model_dump()
    assert {name: field["description"] for name, field in flow["parameters"].items()} == {
        option.name: option.form_help for option in OPTIONS
    }
    assert "relative to the input root" in flow["parameters"]["claim_dirs"]["description"]
    assert flow["parameters"]["claim_dirs"]["items"] == {"type": "string", "default": ""}
    assert flow["artifact"].splitlines()[-1] == r"| &lt;b&gt;\[x\](y)\|\* \# z |"


@pytest.mark.parametrize(("first", "delays"), [({}, [30, 60]), ({"retry_delay_seconds": 200}, [200, 300])])
def test_backoff_doubles_up_to_five_minutes(first, delays):
    assert FlowSettings(**first).retry_delays == delays


def test_a_port_that_nobody_asked_for_gives_way(tmp_path):
    settings = Settings(home=tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        write(settings.private_folder("stack") / "prefect.port", str(port))
        Endpoint(settings, "prefect").claim_port()

    assert Endpoint(settings, "prefect").port != port


def test_sample_is_extracted_once_and_never_among_other_files(tmp_path):
    write(tmp_path / "data" / "claims" / "a.json", "[]")
    with tarfile.open(archive := tmp_path / "sample-data.tar.gz", "w:gz") as tar:
        tar.add(tmp_path / "data", "data")
    settings = Settings(home=tmp_path / "home")

    extract_sample(settings, archive)
    root = extract_sample(settings, archive)
    with pytest.raises(ConfigError, match="claims holds other files"):
        extract_sample(settings, None)

    assert [str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()] == ["claims/a.json"]


def test_compose_runs_the_same_services_and_publishes_only_on_loopback():
    services = yaml.safe_load((REPOSITORY / "docker-compose.yml").read_text())["services"]

    for name in SERVICES:
        assert services[name]["entrypoint"] + services[name]["command"] == [
            "python",
            "-m",
            "deployments.services",
            name,
        ]
        assert services[name]["healthcheck"]["test"][-2:] == [name, "--check"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert [port.partition(":")[0] for port in ports] == ["127.0.0.1"] * 2


def test_make_hides_the_settings_of_a_real_ledger():
    real = {"HIPPO_HOME": "/real", "HIPPO_DATABASE_URL": "real", "HIPPO_OUTPUT_URL": "real", "PREFECT_API_URL": "real"}
    shown = subprocess.run(
        ["make", "--silent", "--file", "Makefile", "--file", "-", "show"],
        input="show: ; env",
        env=os.environ | real | {"HIPPO_INPUT_DIR": "/wanted"},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        check=True,
    ).stdout

    names = {line.partition("=")[0] for line in shown.splitlines()}
    assert names & {*real, "HIPPO_INPUT_DIR"} == {"HIPPO_INPUT_DIR"}


def test_each_checkout_has_its_own_compose_project_and_passes_on_names_only(tmp_path):
    secrets = {"AWS_SECRET_ACCESS_KEY": "secret", "HIPPO_CONN_MY_TRINO": "secret", "HIPPO_DATABASE_URL": "secret"}
    projects = set()
    for checkout in (tmp_path / "a" / "hippo", tmp_path / "b" / "hippo"):
        write(checkout / "Makefile", (REPOSITORY / "Makefile").read_text())
        variables = {"PATH": os.environ["PATH"], **secrets}
        subprocess.run(["make", "COMPOSE=1", "setup"], cwd=checkout, env=variables, check=True)
        projects.add((checkout / ".env").read_text().partition("HIPPO_COMPOSE_PROJECT=")[2])

        assert (checkout / ".env.passed").read_text().split() == ["AWS_SECRET_ACCESS_KEY", "HIPPO_CONN_MY_TRINO"]
    assert len(projects) == 2
