"""Runs that meet each other, or a file that is still being written."""

import json
import os
import subprocess

import pytest

from tests.support.command import HIPPO, environment_of, run_here
from tests.support.faults import Tripwire, private_home
from tests.support.file_faults import file_operations
from tests.support.ledger import PHARMACIES, claim, write
from tests.support.scenarios import first_delivery, outcome

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


def run_at_once(commands, environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": os.environ | environment}
    processes = [subprocess.Popen([*HIPPO, *command, "--json"], **pipes) for command in commands]
    outputs = [process.communicate(timeout=300) for process in processes]
    assert [process.returncode for process in processes] == [0] * len(commands), [stderr for _, stderr in outputs]
    return [json.loads(stdout) for stdout, _ in outputs]


def test_eight_runs_on_an_empty_home_make_one_revision(scenarios, tmp_path):
    with private_home() as settings:
        results = run_at_once([first_delivery(tmp_path)] * 8, environment_of(settings))
        assert sorted(result["new_revision"] for result in results) == [False] * 7 + [True]
        assert outcome(settings) == scenarios("first_run").clean_outcome


def test_eight_overlapping_deliveries_each_get_a_revision(scenarios, tmp_path):
    with scenarios("export").trial() as trial:
        before = json.loads(run_here(["metrics", "--json"], trial.environment).stdout)["in_scope_claims"]
        commands = []
        for number in range(8):
            write(tmp_path / f"{number}/shared.json", [claim(500)])
            write(tmp_path / f"{number}/own.json", [claim(501), claim(600 + number)])
            commands.append(["run", "--direct", f"--claim-dir={tmp_path / str(number)}"])
        results = run_at_once(commands, trial.environment)
        assert {result["revision"]: result["in_scope_claims"] - before for result in results} == {
            revision: revision + 1 for revision in range(2, 10)
        }
        assert len(outcome(trial.settings)[0]) == 9


def lines(price):
    """Several reads long, and as valid cut short or mixed with another version as it is whole."""
    return "".join(json.dumps(claim(number, price=price, padding="." * 100_000)) + "\n" for number in range(25))


def rewrite_in_place(path):
    before = path.stat()
    with open(path, "r+") as file:  # noqa: PTH123
        file.write(lines(2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut_short(path):
    os.truncate(path, len(lines(1)) // 25 * 20)


def append(path):
    with open(path, "a") as file:  # noqa: PTH123
        file.write(json.dumps(claim(99, price=100)))


def replace(path):
    write(path.with_suffix(".part"), lines(2)).replace(path)


@pytest.mark.parametrize(
    ("change", "new_value"), [(rewrite_in_place, 50), (cut_short, 20), (append, 125), (replace, 50)]
)
def test_a_file_that_changes_while_it_is_read_is_never_half_admitted(scenarios, tmp_path, change, new_value):
    with scenarios("first_run").trial() as trial:
        path = write(tmp_path / "claims/a.jsonl", lines(1))
        write(tmp_path / "list/a.csv", PHARMACIES)
        trial.arguments = ["run", "--direct", "--no-export", "--json", f"--claim-dir={path.parent}"]
        trial.arguments.append(f"--pharmacy-dir={tmp_path / 'list'}")
        second_read = Tripwire(2, lambda: change(path))

        def before(operation):
            name, target = operation.split(maxsplit=1)
            if name == "read" and target.isdigit() and os.path.samestat(os.fstat(int(target)), listed):
                second_read(operation)

        listed = path.stat()
        with file_operations(tmp_path, before):
            failed = trial.run()
        assert failed.code == 4
        assert f"{path} changed while it was being read" in failed.stderr
        retried = json.loads(trial.run().stdout)
        assert (retried["revision"], retried["gross_value"]) == (1, f"{new_value}.000000")
