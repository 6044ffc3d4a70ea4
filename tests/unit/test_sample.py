import hashlib
from collections import Counter

import pytest

from hippo import contracts
from hippo.sample import write_sample
from tests.support.oracle import Oracle

pytestmark = pytest.mark.xdist_group("sample")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


def test_the_bytes_never_change(sample):
    # A ledger knows the sample by its hashes, so it would take a changed sample for real data.
    content = b"".join(path.read_bytes() for path in sorted(sample.glob("[cpr]*/**/*")) if path.is_file())
    assert hashlib.sha256(content).hexdigest() == "d13067b79f9de6e02ff4ecbf37179bb4b7607697bc1b676374a82a4099ea7ace"
    prices = "nadac/synthetic-price-list.csv"
    assert hashlib.sha256((sample / prices).read_bytes()).hexdigest() == contracts.load("sample.yaml")["files"][prices]


def test_it_shows_every_rule_at_work_and_stays_under_the_holds(sample):
    oracle = Oracle()
    oracle.admit_folders(sample)
    state = oracle.state()
    assert 39_000 < len(state.in_scope) < len(state.claims) < 41_000
    assert Counter(kind for kind, _ in state.conflicts) == {"claims": 17, "reverts": 3}
    assert state.invalid_records == 39
    assert state.invalid_records + 2 * len(state.conflicts) < 100

    reverts = [(revert, state.claims.get(revert.claim_id)) for revert in state.reverts.values()]
    assert len(state.reversed) < len(reverts)
    assert any(claim is None for _, claim in reverts)
    assert any(claim and revert.timestamp < claim.timestamp for revert, claim in reverts)
    assert any(claim and claim.npi not in state.chains for _, claim in reverts)
    assert b",zero_price\n" in state.ndc_pricing()
