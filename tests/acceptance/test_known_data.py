"""Data sets whose figures others have worked out. Neither is part of this repository."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXERCISE = ROOT.parent / "shared/data/hippo-exercise"
ARCHIVE = ROOT / "sample-data.tar.gz"


@pytest.mark.skipif(not EXERCISE.is_dir(), reason="the public exercise data is not in ../shared/data/hippo-exercise")
def test_the_public_exercise_data(hippo, ledger):
    folders = {"--pharmacy-dir": "pharmacies", "--claim-dir": "claims", "--revert-dir": "reverts"}
    run = ["run", "--direct", "--json", *(f"{option}={EXERCISE / name}" for option, name in folders.items())]
    expected = {
        "revision": 1,
        "in_scope_claims": 22_988,
        "out_of_scope_claims": 4_085,
        "canonical_reverts": 302,
        "reversed_claims": 257,
        "non_reversed_claims": 22_731,
        "gross_value": "292424475.900000",
        "non_reversed_value": "289225734.600000",
        "reversal_rate": "0.011179746",
        "invalid_records": 3,
        "conflicted_ids": 3,
    }
    for _ in range(2):
        assert expected.items() <= hippo(*run).json.items()
    daily, pricing = (ledger.exported(1)[name].splitlines()[1:] for name in ("pharmacy_daily.csv", "ndc_pricing.csv"))
    assert (len(daily), len(pricing)) == (136, 850)
    assert daily[0] == b"2024-01-01,0123456789,saint,316,3,313,3496117.200000,70465.050000,3425652.150000,0.009493671"
    assert pricing[0] == (
        b"2024-01-01,00002323401,0123456789,saint,28,1407.900000,1083.000000,1.300000,16,2.900000,0.448276,ok"
    )

    for conflict in hippo("conflicts", "--json").json["conflicts"]:
        resolved = hippo("resolve", conflict["id"], "--keep", 1, "--reason", "the earlier date", "--json").json
    assert (resolved["revision"], resolved["canonical_reverts"], resolved["reversed_claims"]) == (4, 305, 260)
    bridge = hippo("diff", 1, 4, "--json").json
    assert (bridge["from_value"], bridge["to_value"]) == ("289225734.600000", "289224160.600000")
    assert bridge["causes"] == [{"cause": "resolutions", "claims": -3, "value": "-1574.000000"}]


@pytest.mark.skipif(not ARCHIVE.is_file(), reason="put sample-data.tar.gz in the repository's root to run this")
def test_the_supplied_archive(hippo):
    result = hippo("run", "--direct", "--archive", ARCHIVE, "--json").json

    assert {
        "in_scope_claims": 41_549,
        "out_of_scope_claims": 461,
        "canonical_reverts": 2_792,
        "reversed_claims": 2_739,
        "non_reversed_claims": 38_810,
        "gross_value": "215173602.150000",
        "non_reversed_value": "200781043.930000",
        "reversal_rate": "0.065922164",
    }.items() <= result.items()
