"""A path that exists means that file, and never another partner's file of the same name."""

import hashlib
from contextlib import suppress

import pytest

from hippo import audit
from hippo.errors import ConfigError, SourceError
from hippo.pipeline import run_direct
from hippo.request import RunRequest
from tests.support.ledger import PHARMACIES, claim, uuid, write


@pytest.fixture
def theirs(ledger):
    """One partner's published file."""
    ledger.deliver(PHARMACIES, {"x.json": [claim(1), claim(2)]}, into="acme")
    return ledger.folder / "acme" / "claims" / "x.json"


@pytest.fixture
def ours(ledger, monkeypatch):
    """Another's, which was never run, in the working directory."""
    path = write(ledger.folder / "zenith" / "claims" / "x.json", [claim(3)])
    monkeypatch.chdir(ledger.folder / "zenith")
    return path


def status(settings, number):
    return audit.explain(settings, uuid(number))["status"]


@pytest.mark.parametrize("relative_to", ["the working directory", "the input root"])
def test_withdrawing_a_file_that_was_never_run_leaves_its_namesake(ledger, theirs, ours, monkeypatch, relative_to):
    settings = ledger.settings
    if relative_to == "the input root":
        monkeypatch.chdir(ledger.folder)
        settings = settings.model_copy(update={"input_dir": str(ours.parent.parent)})

    answer = audit.withdraw(settings, "claims/x.json", "test data")

    assert answer["in_scope_claims"] == 2
    assert str(ours) in str(answer) and str(theirs) not in str(answer)
    assert run_direct(settings, RunRequest(claim_dirs=[str(ours)], export=False)).figures["in_scope_claims"] == 2


def test_an_undo_leaves_the_namesake_withdrawn(settings, theirs, ours):
    audit.withdraw(settings, str(theirs), "wrong")
    with pytest.raises(ConfigError):
        audit.withdraw(settings, "claims/x.json", "it was right", undo=True)
    assert status(settings, 1) != "active"


def test_a_replacement_leaves_the_namesake(settings, theirs, ours):
    with suppress(ConfigError, SourceError):
        run_direct(settings, RunRequest(claim_dirs=["claims"], replace=["claims/x.json"], export=False))
    assert status(settings, 1) == "active"


def test_a_file_named_like_a_hash_is_that_file(settings, theirs, ours):
    name = hashlib.sha256(theirs.read_bytes()).hexdigest()[:8]
    ours.rename(name)
    assert audit.withdraw(settings, name, "test data")["in_scope_claims"] == 2


def test_the_command_prints_which_file_it_was(theirs, hippo, tmp_path):
    digits = hashlib.sha256(theirs.read_bytes()).hexdigest()[:8]
    for arguments in (["claims/x.json"], [digits], [digits, "--undo", "--json"]):  # the second changes nothing
        result = hippo("withdraw", *arguments, "--reason", "checking", cwd=tmp_path)
        assert str(theirs) in result.stdout + result.stderr
