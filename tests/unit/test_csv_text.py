"""DuckDB's rows as CSV."""

import duckdb

from hippo.exports import csv_text


def test_decimals_of_any_length_keep_their_digits(tmp_path):
    numbers = ["0.000000", "-0.000001", "999999999999.999999", "1000000000000.000000", "-" + "9" * 32 + ".999999"]
    engine, small = duckdb.connect(), "0." + "0" * 19 + "1"
    engine.execute(
        f"CREATE TABLE rows AS SELECT unnest(?)::DECIMAL(38, 6), NULL::DATE, '{small}'::DECIMAL(38, 20), '=a,b'",
        [[*numbers, None]],
    )
    engine.execute("CREATE VIEW answer AS FROM rows")

    assert csv_text.write_rows(engine, "answer", tmp_path / "a.csv", [False, False, False, True]) == 6
    assert (tmp_path / "a.csv").read_text().splitlines() == [f'{it},,{small},"\'=a,b"' for it in [*numbers, ""]]
