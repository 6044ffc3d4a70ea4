"""The rule for each field type."""

import json
from datetime import date, timedelta
from uuid import UUID as Uuid

import pyarrow as pa
import pytest

from hippo.sources.columns import strings
from hippo.sources.contract import CONTRACT, ParseOptions
from hippo.sources.time_formats import pattern_of
from hippo.sources.validation import numbers, times
from hippo.sources.validation.values import check_cells, check_json

UUID = "0a1b2c3d-4e5f-6a7b-8c9d-0e1f2a3b4c5d"
PRICE, QUANTITY = "non_negative_decimal", "positive_decimal"


def verdicts(checked):
    """Each value as text, or its reason."""

    def text(value):
        return str(Uuid(bytes=value)) if isinstance(value, bytes) else getattr(value, "isoformat", value.__str__)()

    reasons = pa.nulls(len(checked.values)) if checked.reasons is None else checked.reasons
    return [
        reason or text(value) for value, reason in zip(checked.values.to_pylist(), reasons.to_pylist(), strict=True)
    ]


def verdict(type_name, json_text, reading=CONTRACT.reading):
    return verdicts(check_json(type_name, strings([json_text]), reading))[0]


@pytest.mark.parametrize(
    ("type_name", "text", "normal"),
    [
        ("uuid", UUID, UUID),
        ("uuid", f" {UUID.upper()}\t", UUID),
        ("npi", " 0123456789 ", "0123456789"),  # fails the Luhn check
        ("ndc", "00002323401", "00002323401"),
        ("ndc", "1234-5678-90", "01234567890"),
        ("ndc", "12345-678-90", "12345067890"),
        ("ndc", "12345-6789-1", "12345678901"),
        ("ndc", "12345-6789-12", "12345678912"),
        ("ndc", "012345-6789-12", "12345678912"),
        ("text", "\u00a0Doña Ana ", "Doña Ana"),
        ("timestamp", "2024-03-01T12:00:00", "2024-03-01T12:00:00+00:00"),
        ("timestamp", " 2024-03-01 12:00:00Z ", "2024-03-01T12:00:00+00:00"),
        ("timestamp", "2024-03-01t12:00:00z", "2024-03-01T12:00:00+00:00"),
        ("timestamp", "2024-03-01", "2024-03-01T00:00:00+00:00"),
        ("timestamp", "2024-03-01T12:30", "2024-03-01T12:30:00+00:00"),
        ("timestamp", "20240301T123000+0100", "2024-03-01T11:30:00+00:00"),
        ("timestamp", "2024-03-01T01:00:00+05:30", "2024-02-29T19:30:00+00:00"),
        ("timestamp", "2024-03-01 22:00:00-05", "2024-03-02T03:00:00+00:00"),
        ("timestamp", "2024-03-01T12:00:00,5", "2024-03-01T12:00:00.500000+00:00"),
        ("timestamp", "2024-03-01T23:59:59.999999999", "2024-03-01T23:59:59.999999+00:00"),
    ],
)
def test_a_valid_string_gets_its_normal_form(type_name, text, normal):
    assert verdict(type_name, json.dumps(text)) == normal


@pytest.mark.parametrize(
    ("type_name", "code", "texts"),
    [
        ("uuid", "invalid_uuid", ["", UUID[1:], UUID.replace("-", ""), f"{{{UUID}}}", UUID.replace("a", "g")]),
        ("npi", "invalid_npi", ["123456789", "12345678901", "1.23457E+09", "12345 67890", "\u0661" * 10]),
        ("ndc", "ambiguous_ndc", ["0002323401"]),
        ("ndc", "invalid_ndc", ["", "123456789012", "112345-6789-12", "1234-567-89", "+234-5678-90", "12345-6789"]),
        ("text", "missing_field", ["", "  "]),
        ("text", "too_long", ["x" * 501]),
        ("text", "invalid_character", ["a\0b", "a\ud800"]),
        ("timestamp", "invalid_timestamp", ["", "03/01/2024", "2024-3-1", "2024-03", "1709294400", "now"]),
        ("timestamp", "invalid_timestamp", ["2023-02-29", "2024-04-31", "2024-03-01T25:00:00", "2024-03-01T12:00:61"]),
        ("timestamp", "invalid_timestamp", ["2024-03-01T10.5", "2024-03-01x12:00", "2024-03-01T12:00:00 EST"]),
        ("timestamp", "invalid_timestamp", ["2024-0301", "2024-03-01T12:3000", "2024-03-01T1230:00"]),
        ("timestamp", "invalid_timestamp", ["0000-01-01", "0001-01-01T00:00:00+01:00", "2024-03-01T12:00:00+24:00"]),
    ],
)
def test_an_invalid_string_gets_its_verdict(type_name, code, texts):
    assert {text: verdict(type_name, json.dumps(text)) for text in texts} == dict.fromkeys(texts, code)


@pytest.mark.parametrize("type_name", ["uuid", "npi", "ndc", "text", "timestamp"])
def test_only_a_json_string_is_a_string(type_name):
    assert {verdict(type_name, text) for text in ("1234567890", "true", "[]", "{}")} == {"not_a_string"}


@pytest.mark.parametrize(
    ("text", "normal", "is_noise"),
    [
        ("0", "0.000000", False),
        ("-0.0", "0.000000", False),
        ("12.5000000000", "12.500000", False),
        ("1.25E+1", "12.500000", False),
        ("1e-6", "0.000001", False),
        ("12345678901234.123456", "12345678901234.123456", False),
        ("99999999999999.999999", "99999999999999.999999", False),
        ("64368.00000000001", "64368.000000", True),
        ("0.29999999999999999", "0.300000", True),
        ("1.00000000" + "9" * 60, "1.000000", True),
        ("-1e-13", "0.000000", True),
    ],
)
def test_a_number_is_read_exactly(text, normal, is_noise):
    checked = check_json(PRICE, strings([text]), CONTRACT.reading)
    assert (verdicts(checked), checked.noise.to_pylist()) == ([normal], [is_noise])


@pytest.mark.parametrize(
    ("type_name", "code", "texts"),
    [
        (PRICE, "not_a_number", ['"12.5"', "true", "[1]"]),
        (PRICE, "out_of_range", ["-0.01", "1e14", "99999999999999.9999999999", "1e999", "1e" + "9" * 30, "9" * 5000]),
        (PRICE, "excess_precision", ["1.00000001", "0.99999999", "0.0000005", "3.3333333333"]),
        (QUANTITY, "out_of_range", ["0", "0.000000", "-1", "1e-13"]),
    ],
)
def test_an_invalid_number_gets_its_verdict(type_name, code, texts):
    assert {text: verdict(type_name, text) for text in texts} == dict.fromkeys(texts, code)


@pytest.mark.parametrize(
    ("type_name", "text", "first", "second"),
    [
        ("timestamp", "2024-02-03 09:18:26.5 UTC", "invalid_timestamp", "2024-02-03T09:18:26.500000+00:00"),
        ("timestamp", "1989-12-31T23:59:59", "1989-12-31T23:59:59+00:00", "out_of_range"),
        ("timestamp", "1990-01-01", "1990-01-01T00:00:00+00:00", "1990-01-01T00:00:00+00:00"),
        ("timestamp", "2099-12-31T23:00:00-01:00", "2100-01-01T00:00:00+00:00", "out_of_range"),
        ("ndc", "000002323401", "invalid_ndc", "00002323401"),
    ],
)
def test_what_contract_2_changed(type_name, text, first, second):
    assert [verdict(type_name, json.dumps(text), reading) for reading in (ParseOptions(), CONTRACT.reading)] == [
        first,
        second,
    ]


def test_exactly_the_days_of_the_calendar_are_valid():
    years = (1900, 2000, 2023, 2024)
    days = [f"{year}-{month:02d}-{day:02d}" for year in years for month in range(14) for day in range(33)]
    found = {day[:10] for day in verdicts(times.timestamps(strings(days), ParseOptions()))} - {"invalid_ti"}
    spans = [date(year, 1, 1) + timedelta(day) for year in years for day in range(366)]
    assert found == {str(day) for day in spans if day.year in years}


@pytest.mark.parametrize(
    ("options", "value", "texts"),
    [
        ({}, "1234.5", ["1234.50", "$1,234.50", "$ 1,234.5", "+1234.5", "001234.5", "1 234.50", "1.2345E+03"]),
        ({}, "-12.5", ["-12.50", "(12.50)", "12.50-", "($12.50)", "$(12.50)", "-$12.50", "$-12.50", "\u221212.5"]),
        ({}, "0.5", [".5", "0.50", "5e-1", "0" * 30 + ".5"]),
        ({}, "0", ["0.", "$ -"]),
        ({}, None, ["12,50", "0,125", "1,23,456", "1.234,50", "--1", "(1", "-(1)", "1-2", "-", "$", "NaN", "1%", "€1"]),
        ({"mark": ","}, "1234.5", ["1234,5", "1.234,50", "1\xa0234,5"]),
        ({"mark": ","}, None, ["12.50", "1,234.50"]),
        ({"implied_decimals": 3}, "30", ["30000", "0000030000", "+30000"]),
        ({"implied_decimals": 3}, None, ["30.000"]),
    ],
)
def test_a_number_as_people_write_it(options, value, texts):
    found = numbers.from_table(strings(texts), **options).values.to_pylist()
    assert [None if it is None else f"{it.normalize():f}" for it in found] == [value] * len(texts)


@pytest.mark.parametrize(
    ("format", "zone", "text", "moment"),
    [
        ("%Y%m%d", None, "20240301", "2024-03-01T00:00:00"),
        ("%Y%m%d", None, "2024311", None),
        ("%Y%m%d", None, "2024-03-01 10:00:00", "2024-03-01T10:00:00"),
        ("%m/%d/%Y", None, "3/1/2024", "2024-03-01T00:00:00"),
        ("%d/%m/%Y", None, "3/1/2024", "2024-01-03T00:00:00"),
        ("%m/%d/%Y", None, "02/30/2024", None),
        ("%m/%d/%Y", None, "03/01/24", None),
        ("%m/%d/%Y", None, "20240301", None),
        ("%d-%b-%y", None, "10-jul-99", "1999-07-10T00:00:00"),
        ("%B %d, %Y", None, "March 1, 2024", "2024-03-01T00:00:00"),
        ("%m/%d/%Y %I:%M %p", None, "3/1/2024 12:05 AM", "2024-03-01T00:05:00"),
        ("%m/%d/%Y %I:%M %p", None, "3/1/2024 1:05 pm", "2024-03-01T13:05:00"),
        ("%m/%d/%Y %I:%M %p", None, "3/1/2024 13:05 PM", None),
        ("%Y%m%d %H%M%S.%f%z", None, "20240301 120000.25-0600", "2024-03-01T18:00:00.250000"),
        (None, "America/Chicago", "2024-07-01 12:00:00", "2024-07-01T17:00:00"),
        (None, "America/Chicago", "2024-07-01 12:00:00Z", "2024-07-01T12:00:00"),
        (None, "America/Chicago", "2024-11-03 01:30:00", "2024-11-03T06:30:00"),
        (None, "America/Chicago", "2024-03-10 02:30:00", "2024-03-10T08:00:00"),
    ],
)
def test_a_time_in_a_declared_format_and_zone(format, zone, text, moment):
    found = verdicts(times.timestamps(strings([text]), CONTRACT.reading, format, zone))
    assert found == [f"{moment}+00:00" if moment else "invalid_timestamp"]


@pytest.mark.parametrize("format", ["MM/DD/YYYY", "%m/%Y", "%Y%m%d%j", "%Y%m%d %I:%M", "%Y%m%d%d", "%Y%m%d%"])
def test_a_format_must_give_one_whole_date(format):
    with pytest.raises(ValueError, match="%"):
        pattern_of(format)


def test_only_contract_2_reads_a_code_that_was_written_as_a_float():
    found = [verdicts(check_cells("npi", strings(["1234567893.0"]), it)) for it in (ParseOptions(), CONTRACT.reading)]
    assert found == [["invalid_npi"], ["1234567893"]]


def test_a_code_that_a_spreadsheet_mangled_is_invalid_with_that_cause():
    found = check_cells("ndc", strings(["2.32340E+09", "2,3234E+09", "2323401", ""]), CONTRACT.reading)
    assert verdicts(found) == ["scientific_notation", "scientific_notation", "invalid_ndc", "missing_field"]
