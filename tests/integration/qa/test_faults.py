"""Each planted fault is flagged by name on DuckDB, PostgreSQL and Trino, with the figures of plain Python."""

import math
import statistics

import pyarrow.parquet as pq
import pytest

from hippo.errors import ConfigError
from qa.checks import sampling
from qa.config import CHECKPOINTS
from qa.diff import diff_builds
from tests.support import qa_oracle as oracle
from tests.support.qa_builds import HOSTILE, TYPES, OnParquet, without
from tests.support.qa_months import month, of_payer, repriced, scaled

RAW, FINAL = "int_combined_raw", "int_combined"
SOUND = month()


def rows_behind(engine, checked, code):
    return len(engine.query(checked.flag(code)["query"]))


@pytest.mark.parametrize(("checkpoint", "column"), [(RAW, "payer_negotiated_rate"), (FINAL, "canonical_rate")])
def test_rates_that_moved(engine, checkpoint, column):
    table = scaled(SOUND, 100, of_payer("7"), column)
    table = scaled(table, 0.7, lambda row: row["network_id"] == 4, column)
    engine.check(checkpoint, SOUND, sub_version=(name := f"{checkpoint}_moved") + "_1")

    checked = engine.check(checkpoint, table, sub_version=f"{name}_2")

    assert list(checked.flags) == ["rate_shift"]
    assert checked.findings("rate_shift") == [
        f"Payer 7: rates are 100 times {name}_1's",
        f"Payer 21 HMO (4): rates are 0.7 times {name}_1's",
    ]
    assert rows_behind(engine, checked, "rate_shift") == 360


@pytest.mark.slow
@pytest.mark.parametrize("key", ["hash", "number", "upper case", "none"])
def test_a_large_table_is_judged_by_a_sample_that_any_engine_takes_alike(engine, key, monkeypatch, tmp_path):
    for name, rows_taken in {"_OF_THE_TABLE": 600, "_MOST": 100}.items():
        monkeypatch.setattr(sampling, name, rows_taken)
    old = month(range(40), range(50), [5]) + month(range(10), range(40), [1]) + month(range(9), range(5), [3])
    keys = {"number": lambda n, row: str(n), "upper case": lambda n, row: row["roid"].upper()}
    old = [row | {"roid": keys[key](n, row)} for n, row in enumerate(old)] if key in keys else old
    types = without("roid") if key == "none" else TYPES
    new = scaled(old[:1900] + old[2000:], 0.5, lambda row: row["state"] == "OH")
    on_duckdb = OnParquet(tmp_path / "again")
    runs = [[each.check(FINAL, table, types) for table in (old, new)][1] for each in (engine, on_duckdb)]

    taken, again = (pq.read_table(run.folder / "data" / f"{FINAL}_sample.parquet") for run in runs)
    (segment,) = runs[0].flag("rate_shift")["segments"]

    assert (list(runs[0].flags), segment["name"], taken.equals(again)) == (["rate_shift"], "state OH", True)
    assert segment["rows"] == pytest.approx(sum(row["state"] == "OH" for row in new), rel=0.2)
    assert (len(taken) < len(new) / 2, taken["network_id"].to_pylist().count("3")) == (True, 45)


def test_blank_identifiers_short_codes_and_placeholders(engine):
    faults = {
        1: {"roid": None},
        2: {"provider_id": ""},
        3: {"billing_code": "7"},
        4: {"canonical_rate": 999999.99},
        5: {"canonical_rate": 0.01, oracle.SCORE: 1},  # scoring has dealt with these
    }
    table = [row | faults[row["network_id"]] if row["billing_code"] == "100" else row for row in SOUND]

    checked = engine.check(FINAL, table, TYPES | {"canonical_rate": "FLOAT4"})

    found = [
        (flag["code"], flag["segments"][0]["name"], len(engine.query(flag["query"])))
        for flag in checked.result["flags"]
    ]
    assert found == [
        ("null_id", "Payer 7 PPO (1)", 10),
        ("null_id", "Payer 7 HMO (2)", 10),
        ("short_code", "Payer 21 PPO (3)", 10),
        ("placeholder_rate", "Payer 21 HMO (4)", 10),
    ]


def test_rates_that_a_later_stage_changed(engine):
    build = {"sub_version": "cut", "build_id": "b", "baseline": "none"}
    engine.check(CHECKPOINTS[3], SOUND, **build)

    checked = engine.check(FINAL, scaled(SOUND, 0.92, bool), **build)

    assert (
        checked.summary.headline
        == "Do not release: The whole build's rates are 0.92 times those at int_combined_no_whisp"
    )


@pytest.mark.slow
def test_a_team_s_own_figures_against_the_baseline_s(engine, configure):
    figures = {"mean_rate": "avg(canonical_rate)", "providers": "count(DISTINCT provider_id) -- exact"}
    rules = {
        "dearer": {"fail_when": "mean_rate > 1.05 * baseline_mean_rate", "by": "payer_id", "figures": figures},
        "left": {"fail_when": "providers IS NULL", "by": "state", "figures": figures},
        "few": {"fail_when": "providers < 8", "figures": figures},
    }
    configure(checks=[{"name": name, "checkpoints": FINAL, **rule} for name, rule in rules.items()])
    first = engine.check(FINAL, SOUND)
    table = [row for row in scaled(SOUND, 1.1, of_payer("21")) if row["state"] != "TX"]

    checked = engine.check(FINAL, table)

    now, then = (statistics.fmean(r["canonical_rate"] for r in t if r["payer_id"] == "21") for t in (table, SOUND))
    assert (first.flags, "it has no figures of dearer" in first.notes) == ({}, True)
    assert checked.findings("dearer") == [f"Payer 21: mean_rate is {now:.10g}, baseline_mean_rate is {then:.10g}"]
    assert checked.findings("left") == ["state TX: providers is null"]
    assert checked.findings("few") == ["the whole build: providers is 7"]
    assert rows_behind(engine, checked, "dearer") == 168


def test_rates_that_are_null_nan_infinite_zero_or_negative(engine):
    bad = dict(zip(range(120, 125), [None, math.nan, math.inf, 0.0, -4.0], strict=True))
    table = [row | {"canonical_rate": bad.get(n, row["canonical_rate"])} for n, row in enumerate(SOUND)]
    table += [row | {"roid": "outlier", "canonical_rate": None, oracle.SCORE: 1} for row in SOUND[:1]]

    checked = engine.check(FINAL, table)

    assert checked.findings("invalid_rate") == ["Payer 7 HMO (2): an invalid rate in 5 of 120 rows (4.17%)"]
    assert rows_behind(engine, checked, "invalid_rate") == len(oracle.invalid_rates(table)) == 5


def test_a_small_payer_that_vanishes(engine):
    engine.check(FINAL, month(range(8), range(120), [5]) + month(range(8), range(120), [1]))

    checked = engine.check(FINAL, month(range(8), range(120), [1]))

    assert checked.findings("payer_missing")[0].startswith("Payer 30: missing, after 960 rows")
    assert rows_behind(engine, checked, "payer_missing") == 960


def test_keys_doubled_in_all_five_tables_are_one_cause(engine):
    table = SOUND + [row for row in SOUND if row["payer_id"] == "21"]

    for checkpoint in reversed(CHECKPOINTS):
        checked = engine.check(checkpoint, table, sub_version="doubled", build_id="b", baseline="none")
        assert checked.findings("duplicate_key") == ["Payer 21: a repeated roid in 480 of 480 rows (100.00%)"]

    assert rows_behind(engine, checked, "duplicate_key") == len(oracle.repeated(table))
    assert [(cause["code"], cause["checkpoint"]) for cause in checked.summary.cause_details] == [
        ("duplicate_key", "rate_object_space")
    ]


def test_columns_added_removed_and_retyped(engine):
    engine.check(FINAL, SOUND)
    types = without("imputed_rate")

    checked = engine.check(
        FINAL,
        [row | {"extra": 1} for row in repriced(SOUND, 1)],
        types | {"billing_code": "INTEGER", "extra": "DECIMAL(9,2)"},
    )

    assert list(checked.flags) == ["schema_changed"]
    assert checked.findings("schema_changed") == [
        "imputed_rate: column removed",
        "billing_code: retyped from text to integer",
        "extra: column added, of type decimal(9,2)",
    ]


def test_a_team_s_own_checks_and_broken_ones_among_them(engine, configure):
    rules = {
        "typo": {"fail_when": "canonical_rat > 1"},
        "costly": {"fail_when": "canonical_rate > 205 -- 5% or so?", "by": "payer_id", "max_share": 0.01},
        "bad_cast": {"fail_when": "CAST(network_name AS INTEGER) > 0"},
        "odd_name": {"fail_when": "network_name LIKE 'x%'", "by": ["network_name", "billing_code"], "severity": "fail"},
        "by_typo": {"fail_when": "true", "by": "payer"},
        "aggregate": {"fail_when": "avg(canonical_rate) > 1"},
        "never": {"fail_when": "canonical_rate < 0"},
    }
    configure(checks=[{"name": name, "checkpoints": [FINAL], **rule} for name, rule in rules.items()])
    table = [SOUND[0] | {"network_name": HOSTILE}, *SOUND[1:]]

    checked = engine.check(FINAL, table)

    assert checked.findings("costly") == ["Payer 30: 2 of 120 rows (1.67%)"]
    assert rows_behind(engine, checked, "costly") == 2
    assert rows_behind(engine, checked, "odd_name") == 1
    assert checked.flag("odd_name")["severity"] == "fail"
    typo, bad_cast, by_typo, aggregate = (
        flag["message"] for flag in checked.result["flags"] if flag["code"] == "broken_check"
    )
    assert (typo.startswith("The check typo couldn't run: "), "canonical_rat" in typo) == (True, True)
    assert ("while reading rows" in bad_cast, "Payer" in bad_cast, "DROP" in bad_cast) == (True, False, False)
    assert "under `figures`" in aggregate
    assert "There is no column payer. Near matches: payer_id" in by_typo
    assert (checked.status, "never" in checked.flags) == ("failed", False)
    assert oracle.expected(FINAL, table)[0].items() <= checked.figures.items()


def test_a_team_s_own_check_can_t_write(engine, configure, tmp_path):
    source = engine.load(f"tmp_{FINAL}_guarded", SOUND, TYPES)
    table = engine.run(FINAL, sub_version="guarded", **source).result["table"]["source"]
    written = tmp_path / "written"
    attempts = [
        f"true) THEN 1 END) AS failing) AS a; {statement}; SELECT * FROM (SELECT count(CASE WHEN (true"
        for statement in (f"COMMIT; DROP TABLE {table}", f"COPY (SELECT 1) TO '{written}'")
    ]
    attempts += ["nextval('cld_v1.counter') > 0", f"EXISTS (SELECT 1 FROM enable_logging(storage_path := '{written}'))"]
    if "db_conn_name" in source:
        engine.query("SELECT 1; CREATE SEQUENCE cld_v1.counter")
    checks = [{"fail_when": sql} for sql in attempts]
    checks += [
        {"figures": {"n": "count(*)"}, "fail_when": f"true); COPY (SELECT 1) TO '{written}'; SELECT (true"},
        {"figures": {"n": "count(*)"}, "fail_when": f"EXISTS (FROM read_text('{tmp_path / 'qa.yaml'}'))"},
        {"figures": {"n": f"1) AS INTEGER)) AS a; COMMIT; DROP TABLE {table}; SELECT * FROM (SELECT CAST((1"}},
    ]
    configure(
        checks=[{"name": f"c{n}", "checkpoints": FINAL, "fail_when": "n > 0"} | it for n, it in enumerate(checks)]
    )

    checked = engine.run(FINAL, sub_version="guarded", **source)

    assert [flag["code"] for flag in checked.result["flags"]] == ["broken_check"] * len(checks)
    assert (len(engine.query(f"SELECT 1 FROM {table}")), written.exists()) == (len(SOUND), False)


@pytest.mark.parametrize(("checkpoint", "column"), [(RAW, "payer_negotiated_rate"), (FINAL, "canonical_rate")])
def test_the_difference_between_two_builds(engine, checkpoint, column):
    factors = {row["roid"]: 1 + n / 7 for n, row in enumerate(SOUND[100:150], 1)}
    new = [row | {column: row[column] * factors.get(row["roid"], 1)} for row in SOUND[5:]]
    new[-1], new[-2] = new[-1] | {column: None}, new[-2] | {column: math.nan}
    engine.check(checkpoint, SOUND, build_id="old")
    engine.check(checkpoint, new + month([99], [1, 2], [3]), build_id="new")

    diff = diff_builds(engine.settings, "old", "new", checkpoint)

    ratios = list(factors.values())
    assert [
        [row[name] for name in ("network", "added", "removed", "changed", "median_ratio")] for row in diff["networks"]
    ] == [
        ["Payer 7 HMO (2)", 0, 0, 30, pytest.approx(statistics.median(ratios[20:]))],
        ["Payer 7 PPO (1)", 0, 5, 20, pytest.approx(statistics.median(ratios[:20]))],
        ["Payer 21 PPO (3)", 2, 0, 0, None],
        ["Payer 30 EPO (5)", 0, 0, 2, None],
    ]
    assert (diff["added"], diff["removed"], diff["changed"]) == (2, 5, 52)
    assert diff["median_ratio"] == pytest.approx(statistics.median(ratios))
    assert [row["kind"] for row in diff["examples"]] == ["added", "changed", "removed"] * 2 + ["changed", "removed"] * 2
    assert (diff["examples"][1]["roid"], diff["examples"][1]["column"]) == (SOUND[149]["roid"], column)


def test_a_difference_needs_a_key_and_before_rates_compares_only_that(engine):
    spine = CHECKPOINTS[0]
    engine.check(spine, SOUND, build_id="old")
    engine.check(spine, SOUND[1:], build_id="new")
    engine.check(spine, SOUND, without("roid"), build_id="keyless")

    assert diff_builds(engine.settings, "old", "new", spine)["removed"] == 1
    with pytest.raises(ConfigError, match="has no column roid"):
        diff_builds(engine.settings, "old", "keyless", spine)
