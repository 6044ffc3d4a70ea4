"""Files that look readable, but would give a wrong amount or code."""

import json
import random
import zoneinfo
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pyarrow as pa
import pytest

from hippo.errors import SourceError
from hippo.sources.columns import strings
from hippo.sources.contract import CONTRACT, ParseOptions
from hippo.sources.validation.times import timestamps
from tests.support.ledger import NDC, claim
from tests.support.partner_files import HEADER, ROWS, TOTAL, by_column, reasons, rules, table, text, total
from tests.support.reading import contract_2, parquet, read, workbook

SUMMED = rules(price="{sum: [COST, COPAY], default: 0}")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def narrow(column, values):
    return parquet(by_column(table()) | {column: pa.array(map(float, values), pa.float32())})


REFUSED = {
    "a renamed JSON column.json": (
        json.dumps([it | {"CO_PAY": 1} for it in RECORDS]),
        SUMMED,
        r"has no column COPAY \(near: CO_PAY\)",
    ),
    "a kept column that is gone.json": (json.dumps(RECORDS), rules("keep: {plan: PLAN}"), "has no column PLAN"),
    "narrow NDCs": (narrow("NDC", [78123401] * 3), rules(ndc="{column: NDC, pad: true}"), "NDC: .* lost digits"),
    "narrow IDs": (narrow("REF", [1, 2**24, 2**24 + 1]), rules(), "column REF: it holds 32-bit floats"),
    "narrow prices": (narrow("COST", [1, 2, 425_000.01]), rules(), "COST: .* from 131,072 up"),
    "commas": (text(separator=";", COST=["1,250", "7,25", "3"]), rules(), "ambiguous: line 3 .* in line 2"),
    "grouping points": (text(separator=";", COST=["1.250", "7,25", "3"]), rules(), 'ambiguous: .* decimal: ","'),
    "points": (text(separator=";", COST=["1.250", "7.25", "3,5"]), rules('decimal: ","'), "a decimal point"),
    "commas.json": (json.dumps([RECORDS[0] | {"COST": it} for it in ("1,250", "7,25")]), rules(), "ambiguous"),
    "cut before the point": (text()[:-5], rules(), "line 4: it has no line end, and its COST"),
    "cut in the cents": (text()[:-2], rules(), "no line end"),
    "cut before a cell": (text(COPAY=["1", "2", "3"])[:-2], SUMMED, "its COPAY"),
    "cut in padded digits": (text(COST=["01250", "00725", "13000"])[:-2], rules(), "no line end"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_ambiguous_file_is_refused_unless_an_earlier_contract_admitted_it(name):
    content, under, cause = REFUSED[name]
    with pytest.raises(SourceError, match=cause):
        read(content, name=name, rules=under)
    assert read(content, name=name, rules=contract_2(under)).rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (text()[:-1], TOTAL),
        (text(COST=["1250.50", "-0.00", "7.00"])[:-1], 1257.5),
        (text(COST=["12.5", "200", "7"])[:-1], 219.5),
        (text(COST=["30", "90", "7"])[:-1], 127),
        (text(NOTE=["one", "two", "three"])[:-3], TOTAL),
        (text(COST=["12.50", "7.25", '"130"'])[:-1], TOTAL),
        (text(separator=";", COST=["1,250", "7.25", "1,000.50"]), 2257.75),
        (narrow("COST", [12.5, 7.25, 130]), TOTAL),
    ],
    ids=["whole", "smaller", "shortest digits", "whole numbers", "unmapped", "quoted", "thousands", "small floats"],
)
def test_a_file_that_leaves_no_doubt_is_read(content, expected):
    assert total(content) == expected


def test_marks_are_compared_over_the_whole_of_a_file_with_the_standard_columns():
    prices = ["1,250", *["3"] * 20_000, "7,25"]
    rows = [list(claim(1)), *([str(it) for it in claim(1, price=price).values()] for price in prices)]
    with pytest.raises(SourceError, match="ambiguous: line 20003"):
        read(text(rows, ";"), name="a.csv")


@pytest.mark.parametrize("write", [text, lambda rows: workbook(A=rows)], ids=["text", "workbook"])
def test_a_failed_formula_is_no_value_and_no_empty_cell(write):
    assert reasons(write(table(COPAY=["#N/A", "", "#DIV/0!"])), under=SUMMED) == [
        *("spreadsheet_error", None, "spreadsheet_error")
    ]
    assert reasons(write(table(REF=["#REF!", "#1", "1.2345678E7"]))) == [
        "spreadsheet_error",
        None,
        "scientific_notation",
    ]
    assert total(write(table(PLAN=["#N/A"] * 3)), under=rules("keep: {plan: PLAN}")) == TOTAL


def test_a_float_that_is_not_a_number_takes_no_default():
    content = parquet(by_column(table(COPAY=[float("nan"), None, 1.0])))
    assert reasons(content, under=SUMMED) == ["needs_empty_values", None, None]
    assert total(content, under=rules("empty_values: NaN", price="{sum: [COST, COPAY], default: 0}")) == TOTAL + 1


def test_json_may_leave_out_what_a_record_does_not_have():
    assert total(json.dumps([*RECORDS[:2], RECORDS[2] | {"COPAY": None}]), "a.json", SUMMED) == TOTAL
    optional = rules("optional_columns: [COPAY]", price="{sum: [COST, COPAY], default: 0}")
    assert total(json.dumps(RECORDS), "a.json", optional) == TOTAL


@pytest.mark.parametrize(
    ("content", "kind"),
    [("Prince,Tim,Quantitty\n", "claims"), (f"Prince,id,npi,ndc,{NDC}\n", "claims"), ("Chaim,Levy\n", "pharmacies")],
)
def test_a_row_that_may_be_a_record_is_never_quoted(content, kind):
    with pytest.raises(SourceError) as refusal:
        read(content, kind, "a.csv")
    assert "near" not in str(refusal.value)


def test_a_heading_that_differs_only_in_punctuation_is_named():
    with pytest.raises(SourceError, match=r"claim_id \(near: Claim ID\)"):
        read("Claim ID,When,Why\n", "reverts", "a.csv")


def test_a_cut_file_is_not_told_to_declare_the_trailer_that_it_has():
    with pytest.raises(SourceError, match=r"may be cut off, so get it again\.$"):
        read(text()[:-15], name="a", rules=rules("trailer: {starts_with: TRL}"))


def test_serial_dates_are_named_and_can_be_declared():
    content = text(DAY=["45352", "45352.75", "2024-03-02"])
    assert reasons(content) == ["excel_serial_date", "excel_serial_date", None]
    found = read(content, name="a", rules=rules(timestamp="{column: DAY, format: excel}"))
    assert [f"{row['timestamp']:%F %H}" for row in found.rows] == ["2024-03-01 00", "2024-03-01 18", "2024-03-02 00"]


def test_an_offset_may_follow_a_space():
    content = text(DAY=["2024-03-01 10:00:00 -0600", "2024-03-01 10:00:00.0000000 -06:00", "2024-03-01 16:00 Z"])
    assert set(read(content, name="a", rules=rules()).values("timestamp")) == {("2024-03-01 16:00:00+00:00",)}
    assert reasons(content, under=contract_2(rules())) == ["invalid_timestamp"] * 3


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize(("zone", "first"), [("America/Chicago", "01-31"), ("-06:00", "01-31"), ("UTC", "02-01")])
def test_a_parquet_time_gives_the_day_in_its_own_zone(zone, first, unit):
    moments = [datetime(2026, 2, 1, 1, 30, tzinfo=UTC), datetime(2026, 7, 1, 18, tzinfo=UTC), None]
    content = parquet(by_column(table()) | {"DAY": pa.array(moments, pa.timestamp(unit, zone))})
    assert read(content, name="a", rules=rules()).values("timestamp", "claim_date") == [
        ("2026-02-01 01:30:00+00:00", f"2026-{first}"),
        ("2026-07-01 18:00:00+00:00", "2026-07-01"),
        ("missing_field", "timestamp"),
    ]
    assert read(content, name="a", rules=contract_2(rules())).values("claim_date")[0] == ("2026-02-01",)


def test_a_packed_time_with_an_offset_gives_the_day_as_written():
    packed = rules(timestamp='{column: DAY, format: "%Y%m%d%H%M%z"}')
    found = read(text(DAY=["202601311930-0600"] * 3), name="a", rules=packed)
    assert set(found.values("timestamp", "claim_date")) == {("2026-02-01 01:30:00+00:00", "2026-01-31")}


def test_any_zone_that_a_feed_file_may_name_can_be_applied(tmp_path):
    (tmp_path / "Only_Python").write_bytes(files("tzdata.zoneinfo").joinpath("US/Central").read_bytes())
    zoneinfo.reset_tzpath([tmp_path])
    try:
        found = read(text(), name="a", rules=rules(timestamp="{column: DAY, timezone: Only_Python}"))
    finally:
        zoneinfo.reset_tzpath()
    assert set(found.values("timestamp")) == {("2024-03-01 06:00:00+00:00",)}


@pytest.mark.parametrize("zone", ["America/Chicago", "America/Havana", "America/Santiago", "Australia/Lord_Howe"])
def test_local_times_are_the_same_under_every_contract(zone):
    draw = random.Random(1)
    moments = (
        datetime(2023, 1, 1) + timedelta(minutes=20 * step, seconds=draw.randrange(1200)) for step in range(26_280)
    )
    written = strings([*map(str, moments), "x"])
    assert (
        timestamps(written, CONTRACT.reading, zone=zone).values == timestamps(written, ParseOptions(), zone=zone).values
    )
