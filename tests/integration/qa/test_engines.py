"""DuckDB, PostgreSQL and Trino each give the figures of plain Python, and fail alike."""

import shutil
import signal
import threading
import time
from pathlib import Path

import pytest

from hippo.errors import ConfigError, TransientError
from qa.config import CHECKPOINTS
from qa.connections import from_url
from qa.tables.trino import open_trino
from tests.support.qa_builds import (
    HOSTILE,
    SCORE,
    TYPES,
    OnParquet,
    OnPostgres,
    assert_equals_the_oracle,
    messy_rows,
    rows,
    without,
)
from tests.support.qa_fixtures import TRINO
from tests.support.qa_oracle import expected


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_every_figure_of_messy_rows(engine, checkpoint, tmp_path):
    table, payers = messy_rows(checkpoint), ["76", HOSTILE]

    checked = assert_equals_the_oracle(engine, checkpoint, table, payers)

    # Also what the oracle leaves open: the order of rows, the name shown for a network, and the flags' words.
    on_duckdb = OnParquet(tmp_path / "again").check(checkpoint, table, filter_payer_ids=payers)
    assert (checked.sections, checked.flags) == (on_duckdb.sections, on_duckdb.flags)
    assert checked.result["table"]["columns"] == on_duckdb.result["table"]["columns"]
    for flag in checked.result["flags"]:
        assert engine.query(flag["query"]), flag["code"]


def test_distinct_counts_by_many_odd_segments(engine):
    provider_types = [None, "?", "$1", "%s", "a ", "a", "x" * 201, *(f"t{n}" for n in range(30))]
    table = [
        row | {"provider_type": provider_types[n // 2 % len(provider_types)], "billing_code_type": ["A", None][n % 2]}
        for n, row in enumerate(messy_rows("segments"))
    ]
    assert_equals_the_oracle(engine, "int_combined", table)


def test_one_column_may_play_two_roles(engine, configure):
    configure("columns: {network_id: payer_id, provider_id: payer_id}")
    table = rows(2) + rows(payer_id="77") + rows(payer_id="78", payer_negotiated_rate=None)

    coverage = engine.check("int_combined_raw", table).figures["spine_coverage"]

    assert [coverage[name,]["distinct"] for name in ("providers", "payers", "networks", "codes")] == [2, 2, 2, 1]


def test_segments_that_are_numbers_read_like_text(engine):
    table = [row | {"bill_type": [None, "131", "11"][n % 3]} for n, row in enumerate(messy_rows("numbers"))]

    checked = engine.check("rate_object_space", table, TYPES | {"bill_type": "FLOAT8"})

    assert checked.figures == expected("rate_object_space", table)[0]


def test_every_figure_when_all_rates_are_finite(engine):
    assert_equals_the_oracle(engine, "int_combined_brit", messy_rows("finite", finite=True))


@pytest.mark.parametrize("checkpoint", CHECKPOINTS[::2])
def test_an_empty_table_fails(engine, checkpoint):
    assert assert_equals_the_oracle(engine, checkpoint, []).status == "failed"


def test_a_missing_table_fails(engine):
    checked = engine.check("int_combined", None)

    assert (checked.status, list(checked.flags), checked.result["row_count"]) == ("failed", ["missing_table"], None)
    assert "tmp_int_combined_m" in checked.flags["missing_table"]
    assert "This checkpoint: FAILED" in checked.markdown


def test_missing_columns_are_all_named_and_the_rest_is_computed(engine, configure):
    configure(families={"derived_imputation": "imputed_rate"})
    table = [row | {"imputed_rates": 1.0} for row in messy_rows("missing")]
    types = without("imputed_rate", "provider_id") | {"imputed_rates": "FLOAT8"}

    checked = engine.check("int_combined_brit", table, types)

    messages = [flag["message"] for flag in checked.result["flags"] if flag["code"] == "missing_column"]
    assert checked.status == "failed"
    assert messages[0].startswith("No column imputed_rate. Near matches: imputed_rates")
    assert [message.partition(".")[0] for message in messages[1:]] == ["No column provider_id"]
    figures, _ = expected("int_combined_brit", table)
    figures["spine_coverage"]["providers",] = {"distinct": None}
    figures["rate_family_fill"]["derived_imputation",] = {"filled_rows": None, "share": None}
    for fills in figures["fill_by_provider_type"].values():
        del fills["derived_imputation_rows"], fills["derived_imputation_share"]
    assert checked.figures == figures


def test_decimal_rates_and_numeric_ids_read_like_any_other(engine):
    types = TYPES | {"payer_negotiated_rate": "DECIMAL(12,2)", "payer_id": "BIGINT", "network_id": "FLOAT8"}
    table = rows(3) + rows(2, payer_negotiated_rate=None)

    checked = engine.check("int_combined_raw", table, types, filter_payer_ids=["76"])

    assert (checked.figures, checked.flags) == (expected("int_combined_raw", table)[0], {})


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("trino", marks=TRINO)], indirect=True)
def test_a_nan_that_the_file_s_statistics_leave_out_is_found(engine):
    """pyarrow wrote this file from two usual rows, whose payer_negotiated_rate is 100 and NaN."""
    source = engine.load("tmp_int_combined_raw_arrow", [], without("roid"))
    (file,) = engine.folder.rglob("*.parquet")
    shutil.copy(Path(__file__).with_name("nan_by_arrow.parquet"), file)

    checked = engine.run("int_combined_raw", sub_version="arrow", **source)

    assert list(checked.flags) == ["non_finite_rate"]
    assert checked.figures["overview"][()]["rated_rows"] == 1


def test_words_in_a_score_column_fail_without_being_quoted(engine):
    checked = engine.check("int_combined", rows(**{SCORE: "confidential"}), TYPES | {SCORE: "VARCHAR"})

    assert (checked.status, list(checked.flags)) == ("failed", ["unreadable_table"])
    assert "confidential" not in checked.markdown


@pytest.mark.trino
@pytest.mark.xdist_group("trino")
def test_an_interrupted_trino_query_is_cancelled(trino):
    endless = "SELECT max(a + b + c) AS endless FROM {0} AS x(a), {0} AS y(b), {0} AS z(c)"
    states = "SELECT state FROM system.runtime.queries WHERE source = 'hippo-qa' AND query LIKE '%endless%'"

    def interrupt_once_running():
        while trino.query(states) != [["RUNNING"]]:
            time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt_once_running, daemon=True).start()
    with pytest.raises(KeyboardInterrupt), open_trino(from_url("t", trino.url), ["unused"]) as table:
        table.fetch(endless.format("UNNEST(sequence(1, 10000))"))

    assert trino.query(states) == [["FAILED"]]


def test_a_refused_postgresql_login_is_not_retried_and_not_quoted(settings, tmp_path, monkeypatch):
    url = settings.reader_url.get_secret_value().replace("@", "-wrong@", 1)
    engine = OnPostgres(tmp_path, url, monkeypatch)

    with pytest.raises(ConfigError, match="login was refused") as raised:
        engine.run("int_combined", db_conn_name="warehouse", schema_name="cld_")
    assert "wrong" not in str(raised.value)


def test_an_absent_postgresql_server_is_transient(tmp_path, monkeypatch):
    engine = OnPostgres(tmp_path, f"postgresql+psycopg2://qa:secret@/db?host={tmp_path}", monkeypatch)

    with pytest.raises(TransientError, match="warehouse"):
        engine.run("int_combined", db_conn_name="warehouse")
