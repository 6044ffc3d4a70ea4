"""The quick proof that keys are distinct, on tables whose hashes fit in memory and on those whose hashes don't."""

import duckdb
import pytest

from qa.tables import hashes, parquet

ROWS = 400_000


@pytest.mark.parametrize("hash_bytes", [8, 8_000], ids=["one part", "three parts"])
@pytest.mark.parametrize(
    ("key", "distinct"),
    [("i", True), (f"i % {ROWS - 1}", False), (f"greatest(i, 1) % {ROWS}", False), ("7", False), ("NULL", False)],
)
def test_only_distinct_keys_have_hashes_that_differ(tmp_path, monkeypatch, hash_bytes, key, distinct):
    monkeypatch.setattr(hashes, "_HASH_BYTES", hash_bytes)
    duckdb.sql(f"SELECT CAST({key} AS VARCHAR) AS roid FROM range({ROWS}) AS numbers (i)").write_parquet(
        str(tmp_path / "rates.parquet")
    )
    with parquet.open_parquet(str(tmp_path), "rates", None) as table:
        assert table.start_key_proof("roid")(ROWS) is distinct
