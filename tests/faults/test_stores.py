"""The disk fills up, or S3 fails."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from hippo.storage import open_store
from tests.support.command import environment_of, run_here
from tests.support.faults import Tripwire, private_home
from tests.support.proxies import AFTER, HALF_BODY, SERVER_ERROR, SLOW_DOWN, s3_proxy
from tests.support.scenarios import first_delivery, outcome

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]
PAGE = 4096


@contextmanager
def small_disk(folder, size):
    """A tmpfs. Yields a function that gives it another size."""
    folder.mkdir(exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={size},mode=711", "tmpfs", folder]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("filling a disk takes the right to mount a tmpfs")
    try:
        yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)
    finally:
        subprocess.run(["umount", folder], check=True)


def test_the_disk_of_the_stores_fills_up(scenarios, choose):
    scenario = scenarios("first_run")
    for pages in choose(range(1, 10), quick=2):
        with scenario.trial(pages) as trial, small_disk(trial.home, pages * PAGE) as resize:
            failed = trial.run()
            assert (failed.code, "No space left on device" in failed.stderr) == (4, True), failed.stderr
            resize(2**20)
            scenario.assert_recovers(trial, same_key=pages % 2)


def test_the_disk_of_the_private_postgresql_fills_up(scenarios, tmp_path, choose):
    """From too little for initdb to too little for the publication."""
    command = first_delivery(tmp_path)
    with private_home() as settings, small_disk(settings.home, 2**30):
        try:
            assert run_here(command, environment_of(settings)).code == 0
            usage = os.statvfs(settings.home)
            needed = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
        finally:
            run_here(["down"], environment_of(settings))
    for lacking in choose([2**power for power in range(18, 26)], quick=1):
        with private_home() as settings, small_disk(settings.home, needed - lacking) as resize:
            try:
                failed = run_here(command, environment_of(settings))
                assert failed.code == 4, (lacking, failed.stderr)
                resize(2**30)
                assert (retried := run_here(command, environment_of(settings))).code == 0, (lacking, retried.stderr)
                assert outcome(settings) == scenarios("first_run").clean_outcome
            finally:
                run_here(["down"], environment_of(settings))


def test_each_s3_request_fails(scenarios, s3_url, s3_endpoint, monkeypatch, choose):
    """Sources, retained bytes and exports are all on S3. boto3's own retries are off, or they would hide one fault."""
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    scenario = scenarios("first_run")
    sources = open_store(f"{s3_url}/input")
    for path in (scenario.folder / "input").glob("*/*"):
        sources.write(f"{path.parent.name}/{path.name}", path.read_bytes())

    @contextmanager
    def trial_on_s3(about):
        with scenario.trial(about) as trial:
            trial.arguments = [part.replace(str(scenario.folder), s3_url) for part in trial.arguments]
            trial.environment["HIPPO_RETAINED_URL"] = f"{s3_url}/{trial.database}/retained"
            trial.environment["HIPPO_OUTPUT_URL"] = f"{s3_url}/{trial.database}/output"
            yield trial

    requests = []
    with trial_on_s3("none") as trial, s3_proxy(s3_endpoint, requests.append) as endpoint:
        assert trial.run({"AWS_ENDPOINT_URL": endpoint}).code == 0
    for fault in (SERVER_ERROR, SLOW_DOWN, HALF_BODY, AFTER):
        for number, request in choose(enumerate(requests, 1), quick=1, seed=fault):
            with trial_on_s3((fault, number, request)) as trial:
                with s3_proxy(s3_endpoint, Tripwire(number, lambda fault=fault: fault)) as endpoint:
                    failed = trial.run({"AWS_ENDPOINT_URL": endpoint})
                # A staged file that can't be deleted does no harm.
                assert failed.code == 4 or (failed.code == 0 and "/staged/" in request), failed.stderr
                scenario.assert_recovers(trial, same_key=number % 2)
