"""An error of DuckDB means the same to a user, whether it comes at once or while rows are read."""

import pytest

from hippo.db.columns import batches_of
from hippo.db.engine import open_engine
from hippo.errors import HippoError, TransientError, safe_errors


def test_a_query_that_fails_among_its_rows_is_not_blamed_on_the_disk(tmp_path):
    query = "SELECT if(range < 3000000, '1', 'a record')::INTEGER FROM range(3000001)"
    with pytest.raises(HippoError, match="a bug in Hippo") as failure, safe_errors(), open_engine(tmp_path) as engine:
        list(batches_of(engine, query))
    assert "a record" not in str(failure.value)


def test_a_query_that_runs_out_of_memory_names_the_memory(tmp_path):
    query = "SELECT list(range::VARCHAR || repeat('x', 200)) FROM range(3000000)"
    with pytest.raises(TransientError, match="128 MB of memory"), safe_errors(), open_engine(tmp_path) as engine:
        list(batches_of(engine, query))
