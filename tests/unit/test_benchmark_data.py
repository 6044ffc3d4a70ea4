"""The benchmark checks results against its generator, so the generator is checked against the oracle."""

import subprocess
import sys
from dataclasses import replace

import pytest

from benchmarks.data import DENSE, NATIONAL, Delivery, write
from tests.support.oracle import Oracle

FEW_PHARMACIES = replace(NATIONAL, pharmacies=400, drugs=20)


@pytest.mark.parametrize(
    ("shape", "form"), [(DENSE, "array"), (FEW_PHARMACIES, "hyphenated"), (FEW_PHARMACIES, "noisy")]
)
def test_deliveries_add_up_to_their_expected_figures(tmp_path, shape, form):
    first, oracle = Delivery(shape, 1500, form, days=20), Oracle()
    expected = write(first, tmp_path / "first") + write(first.then(300, days=3), tmp_path / "next")
    for name in ("first", "next"):
        oracle.admit_folders(tmp_path / name)
    assert expected.reversed_claims > 50
    assert expected.figures().items() <= oracle.state().figures().items()


def test_the_duckdb_script_writes_the_right_csvs(tmp_path):
    write(Delivery(FEW_PHARMACIES, 1500, days=40), tmp_path)
    subprocess.run([sys.executable, "-m", "benchmarks.peers.duckdb_script", tmp_path, tmp_path], check=True)
    (oracle := Oracle()).admit_folders(tmp_path)
    assert (tmp_path / "pharmacy_daily.csv").read_bytes() == oracle.state().pharmacy_daily()
    assert (tmp_path / "ndc_pricing.csv").read_bytes() == oracle.state().ndc_pricing()
