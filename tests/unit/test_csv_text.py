"""DuckDB's rows as CSV."""

import duckdb

from hippo.exports import csv_text


def test_decimals_of_any_length_keep_their_digits():
    numbers = ["0.000000", "-0.000001", "999999999999.999999", "1000000000000.000000", "-" + "9" * 32 + ".999999"]
    engine, small = duckdb.connect(), "0." + "0" * 19 + "1"
    engine.execute(
        f"CREATE TABLE rows AS SELECT unnest(?)::DECIMAL(38, 6), NULL::DATE, '{small}'::DECIMAL(38, 20), '=a,b'",
        [[*numbers, None]],
    )
    engine.execute("CREATE VIEW answer AS FROM rows")

    ((rows, text),) = csv_text.lines(engine, "answer", [False, False, False, True])

    assert rows == 6
    assert bytes(text).decode().splitlines() == [f'{it},,{small},"\'=a,b"' for it in [*numbers, ""]]
