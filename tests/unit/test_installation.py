"""Hippo beside a team's own code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.ledger import write

NAMES = ("airflow_dags", "contracts", "deployments", "flows", "qa")


def python(code, folder):
    variables = os.environ | {"AIRFLOW_HOME": str(folder / "airflow"), "HIPPO_HOME": str(folder / "home")}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=variables, capture_output=True, text=True)


def test_their_folders_and_ours_both_import(tmp_path):
    for name in NAMES:
        write(tmp_path / name / "theirs.py", "")
    write(tmp_path / "contracts" / "qa.yaml", "not: ours")
    write(tmp_path / "qa" / "templates" / "report.md", "not ours")
    theirs = ", ".join(f"{name}.theirs" for name in NAMES)
    ours = "import flows.settings, deployments.stack, qa.run, qa.config; qa.config.load_config()"

    result = python(f"import {theirs}; {ours}", tmp_path)

    assert result.returncode == 0, result.stderr


def test_a_folder_that_joins_the_path_later_imports_and_a_later_file_of_our_name_hides_nothing(tmp_path):
    write(tmp_path / "dags" / "flows" / "theirs.py", "")
    write(tmp_path / "dags" / "qa.py", "raise SystemExit('not ours')")

    result = python("import sys, flows; sys.path.append('dags'); import flows.theirs, qa.config", tmp_path)

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("file", "hidden"), [("flows/__init__.py", "flows"), ("flows/settings.py", "flows.settings")])
def test_a_dag_says_what_hides_our_module(tmp_path, file, hidden):
    write(tmp_path / file, "")

    result = python("import airflow_dags.claims", tmp_path)

    assert f"{tmp_path / file} hides Hippo's own `{hidden}`" in result.stderr


def test_a_command_says_what_hides_our_module(tmp_path):
    theirs = write(tmp_path / "deployments" / "__init__.py", "")
    variables = os.environ | {"PYTHONPATH": str(tmp_path), "HIPPO_HOME": str(tmp_path / "home")}

    result = subprocess.run([Path(sys.executable).with_name("hippo"), "login"], env=variables, capture_output=True)

    assert result.returncode == 2
    assert f"{theirs} hides" in result.stderr.decode()
