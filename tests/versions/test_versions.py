"""The main job, from a wheel, beside the oldest and the newest Prefect and Airflow that Hippo accepts."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.deliveries import DAG, csvs
from tests.support.ledger import write
from tests.support.stack import stopped_stack, wait_until

pytestmark = [pytest.mark.versions, pytest.mark.timeout(1200)]
ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
UV = shutil.which("uv") or str(Path(sys.executable).with_name("uv"))


def oldest(name):
    declared = " ".join(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["airflow"])
    return "{}=={}".format(name, re.search(rf"\b{name}>=([\d.]+)", declared)[1])


INSTALLATIONS = {
    # That Prefect's server needs a FastAPI of its own time, and doesn't say so.
    "oldest-prefect": ("", [oldest("prefect"), oldest("prefect-aws"), oldest("prefect-sqlalchemy"), "fastapi<0.137"]),
    "newest-prefect": ("", []),
    "oldest-airflow": ("[airflow]", [oldest("apache-airflow")]),
    "newest-airflow": ("[airflow]", []),
}


def uv(*arguments):
    return subprocess.run([UV, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(params=INSTALLATIONS)
def installed(request, wheel, tmp_path, monkeypatch, capsys):
    extra, pins = INSTALLATIONS[request.param]
    monkeypatch.chdir(tmp_path)
    uv("venv", "--quiet", "--python", sys.executable, "venv")
    uv("pip", "install", "--quiet", "--python", "venv", f"{wheel}{extra}", *pins)
    with capsys.disabled():
        print(
            f"\n{request.param}:",
            *re.findall(r"(?m)^(?:prefect|apache-airflow)==.*", uv("pip", "freeze", "-qp", "venv")),
        )
    with stopped_stack() as stack:
        stack.program = tmp_path / "venv" / "bin" / "hippo"
        stack.start()
        yield stack
    shutil.rmtree(tmp_path / "venv")


def test_each_way_to_start_a_run_gives_the_same_bytes_and_tells_of_a_failure(installed, hippo):
    stack = installed
    expected = csvs(hippo("run", "--sample", "--direct", "--json").json["export_path"])
    assert stack.hippo("extract").returncode == 0
    write(stack.input / "cut-off" / "a.json", "[{")
    ways = {
        "command": lambda sound: stack.hippo(
            "run", *(["--sample"] if sound else ["--claim-dir", stack.input / "cut-off"])
        ),
        "deployment": lambda sound: stack.run_deployment("claims-pipeline/local", **parameters(sound)),
    }
    if "airflow" in stack.logins:
        ways["DAG"] = lambda sound: stack.hippo("trigger", DAG, "--conf", json.dumps(parameters(sound)))

    for number, (way, start) in enumerate(ways.items(), start=1):
        stack.empty_ledger()
        start(sound=True)
        assert csvs(stack.home / "output" / "1") == expected, way
        wait_until(lambda number=number: finished_checks(stack) == number)
        start(sound=False)
        wait_until(lambda number=number: len(stack.notified("cut-off")) == number, 30)
    assert stack.hippo("qa", "demo").returncode == 0
    if "airflow" in stack.logins:
        run = stack.run_dag("core_licensable_data_qa", {"version": "absent", "parquet_dir": "."})
        plugin = f"{stack.logins['airflow']['url']}/hippo-qa"
        label = stack.airflow.get(f"{plugin}/label", params={"dag_id": run["dag_id"], "run_id": run["dag_run_id"]})
        assert label.json()["text"] == "rate_object_space: failed, build: incomplete"
        assert "**failed**" in run["note"]
        assert "HippoQaLabels" in stack.airflow.get(f"{plugin}/labels.js").text


def parameters(sound):
    return {} if sound else {"claim_dirs": ["cut-off"]}


def finished_checks(stack):
    query = {"flows": {"name": {"any_": ["qa-claims"]}}, "flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
    return stack.prefect.post("/flow_runs/count", json=query).json()
