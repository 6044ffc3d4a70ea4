"""Each planted fault is flagged by name on DuckDB, PostgreSQL and Trino, with the figures of plain Python."""

import math
import statistics

import pytest

from hippo.errors import ConfigError
from qa.config import CHECKPOINTS
from qa.diff import diff_builds
from tests.support import qa_oracle as oracle
from tests.support.qa_builds import HOSTILE, TYPES, rows, without
from tests.support.qa_months import month, of_payer, scaled

RAW, FINAL = "int_combined_raw", "int_combined"
SOUND = month()


def findings(checked, code):
    return [f"{segment['name']}: {segment['finding']}" for segment in checked.flag(code)["segments"]]


def rows_behind(engine, checked, code):
    return len(engine.query(checked.flag(code)["query"]))


def shifts(checked):
    return {
        (row["payer_id"], row["network_id"]): (row["compared"], row["moved"], row["median_ratio"])
        for row in checked.sections["rate_shift"]["rows"]
    }


@pytest.mark.parametrize(("checkpoint", "column"), [(RAW, "payer_negotiated_rate"), (FINAL, "canonical_rate")])
def test_rates_that_moved(engine, checkpoint, column):
    table = scaled(SOUND, 100, of_payer("7"), column)
    table = scaled(table, 1.4, lambda row: row["network_id"] == 4 and row["provider_id"] < "p3", column)
    engine.check(checkpoint, SOUND)

    checked = engine.check(checkpoint, table)

    assert list(checked.flags) == ["rate_shift"]
    assert findings(checked, "rate_shift") == ["Payer 7: rates x100", "Payer 21 HMO (4): 30% of rates x1.4"]
    assert shifts(checked) == oracle.shifts(SOUND, table, column)
    assert rows_behind(engine, checked, "rate_shift") == 360


def test_a_large_network_is_judged_by_its_lowest_roids(engine):
    old = [row | {"roid": "aZé"[n % 3] + row["roid"]} for n, row in enumerate(month(range(40), range(50), [5]))]
    new = scaled(old[100:], 0.5, lambda row: row["billing_code"] < "120")
    engine.check(FINAL, old)

    found = shifts(engine.check(FINAL, new))

    assert found == oracle.shifts(old, new, "canonical_rate")
    assert 900 < found["30", "5"][0] < 1000


def test_rates_that_fall_by_4_percent_a_month(engine):
    runs = [engine.check(FINAL, scaled(SOUND, 0.96**number, of_payer("21"))) for number in range(6)]

    assert [list(run.flags) for run in runs] == [[]] * 3 + [["rate_shift"]] * 3
    assert findings(runs[3], "rate_shift") == ["Payer 21: rates x0.885"]


def test_rows_that_fall_by_4_percent_a_month(engine, configure):
    configure(thresholds={"drift_rows": 100})  # a tenth of the default, for tables a tenth the size
    tables = (rows(300) + rows(round(1000 * 0.96**number), network_id=2, payer_id="7") for number in range(6))
    runs = [engine.check(FINAL, table, sub_version=f"falling_{number}") for number, table in enumerate(tables)]

    assert [list(run.flags) for run in runs] == [[]] * 3 + [["drift"]] * 3
    assert "Payer 7: non-outlier rows from 1,000 in falling_0 to 885" in runs[3].flags["drift"]


def test_rates_that_are_null_nan_infinite_zero_or_negative(engine):
    bad = dict(zip(range(120, 125), [None, math.nan, math.inf, 0.0, -4.0], strict=True))
    table = [row | {"canonical_rate": bad.get(n, row["canonical_rate"])} for n, row in enumerate(SOUND)]
    table += [row | {"roid": "outlier", "canonical_rate": None, oracle.SCORE: 1} for row in SOUND[:1]]

    checked = engine.check(FINAL, table)

    assert findings(checked, "invalid_rate") == ["Payer 7 HMO (2): an invalid rate in 5 of 120 rows (4.17%)"]
    assert rows_behind(engine, checked, "invalid_rate") == len(oracle.invalid_rates(table)) == 5


def test_a_small_payer_that_vanishes(engine):
    engine.check(FINAL, month(range(8), range(120), [5]) + month(range(8), range(120), [1]))

    checked = engine.check(FINAL, month(range(8), range(120), [1]))

    assert findings(checked, "payer_missing")[0].startswith("Payer 30: missing, after 960 rows")
    assert rows_behind(engine, checked, "payer_missing") == 960


def test_keys_doubled_in_all_five_tables_are_one_cause(engine):
    table = SOUND + [row for row in SOUND if row["payer_id"] == "21"]

    for checkpoint in reversed(CHECKPOINTS):
        checked = engine.check(checkpoint, table, sub_version="doubled", build_id="b")
        assert findings(checked, "duplicate_key") == ["Payer 21: a repeated roid in 480 of 480 rows (100.00%)"]

    assert rows_behind(engine, checked, "duplicate_key") == len(oracle.repeated(table))
    assert checked.summary.causes == [f"{findings(checked, 'duplicate_key')[0]}, first seen at rate_object_space"]


def test_columns_added_removed_and_retyped(engine):
    engine.check(FINAL, SOUND)
    types = without("imputed_rate")

    checked = engine.check(
        FINAL, [row | {"extra": 1} for row in SOUND], types | {"billing_code": "INTEGER", "extra": "DECIMAL(9,2)"}
    )

    assert list(checked.flags) == ["schema_changed"]
    assert findings(checked, "schema_changed") == [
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
        "never": {"fail_when": "canonical_rate < 0"},
    }
    configure(checks=[{"name": name, "checkpoints": [FINAL], **rule} for name, rule in rules.items()])
    table = [SOUND[0] | {"network_name": HOSTILE}, *SOUND[1:]]

    checked = engine.check(FINAL, table)

    assert findings(checked, "costly") == ["Payer 30: 2 of 120 rows (1.67%)"]
    assert rows_behind(engine, checked, "costly") == 2
    assert rows_behind(engine, checked, "odd_name") == 1
    assert checked.flag("odd_name")["severity"] == "fail"
    typo, bad_cast, by_typo = (flag["message"] for flag in checked.result["flags"] if flag["code"] == "broken_check")
    assert (typo.startswith("The check typo couldn't run: "), "canonical_rat" in typo) == (True, True)
    assert ("while reading rows" in bad_cast, "Payer" in bad_cast, "DROP" in bad_cast) == (True, False, False)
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
    configure(checks=[{"name": f"c{n}", "checkpoints": FINAL, "fail_when": sql} for n, sql in enumerate(attempts)])

    checked = engine.run(FINAL, sub_version="guarded", **source)

    assert [flag["code"] for flag in checked.result["flags"]] == ["broken_check"] * len(attempts)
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
