"""The rule for each field type."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hippo.sources.values import TYPES, Denoised, InvalidValue, JsonNumber

UUID = "0a1b2c3d-4e5f-6a7b-8c9d-0e1f2a3b4c5d"
PRICE, QUANTITY = "non_negative_decimal", "positive_decimal"


def normalise(type_name, json_text):
    return TYPES[type_name].normalise(json.loads(json_text, parse_float=JsonNumber, parse_int=JsonNumber))


def reason(type_name, json_text):
    with pytest.raises(InvalidValue) as invalid:
        normalise(type_name, json_text)
    return invalid.value.args[0]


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
    assert normalise(type_name, json.dumps(text)) == normal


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
def test_an_invalid_string_gets_its_reason(type_name, code, texts):
    assert {text: reason(type_name, json.dumps(text)) for text in texts} == dict.fromkeys(texts, code)


@pytest.mark.parametrize("type_name", ["uuid", "npi", "ndc", "text", "timestamp"])
def test_only_a_json_string_is_a_string(type_name):
    assert {reason(type_name, text) for text in ("1234567890", "true", "[]", "{}")} == {"not_a_string"}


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
    value = normalise(PRICE, text)
    assert (value, isinstance(value, Denoised)) == (normal, is_noise)


@pytest.mark.parametrize(
    ("type_name", "code", "texts"),
    [
        (PRICE, "not_a_number", ['"12.5"', "true", "null", "[1]"]),
        (PRICE, "out_of_range", ["-0.01", "1e14", "99999999999999.9999999999", "1e999", "1e" + "9" * 30, "9" * 5000]),
        (PRICE, "excess_precision", ["1.00000001", "0.99999999", "0.0000005", "3.3333333333"]),
        (QUANTITY, "out_of_range", ["0", "0.000000", "-1", "1e-13"]),
    ],
)
def test_an_invalid_number_gets_its_reason(type_name, code, texts):
    assert {text: reason(type_name, text) for text in texts} == dict.fromkeys(texts, code)


def meaning(type_name, text):
    """What PostgreSQL makes of the text."""
    if type_name == "timestamp":
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return {PRICE: Decimal, QUANTITY: Decimal, "uuid": str.lower}.get(type_name, str)(text)


@pytest.mark.parametrize("type_name", TYPES)
@settings(max_examples=60)
@given(data=st.data())
def test_whatever_the_short_cut_takes_is_valid_and_means_the_same(type_name, data):
    usual = TYPES[type_name].usual_json
    # Hypothesis can't write from possessive quantifiers or a look-ahead; without them it writes a superset.
    superset = re.sub(r"\(\?=.*?\)|(?<=[?*}])\+", "", usual)
    text = data.draw(st.from_regex(superset, fullmatch=True))
    if found := re.fullmatch(usual, text):
        assert meaning(type_name, found[1]) == meaning(type_name, normalise(type_name, text))
    else:
        assert (type_name, reason(type_name, text)) == (QUANTITY, "out_of_range")


def test_the_short_cut_takes_the_days_that_every_year_has():
    days = [f"2023-{month:02d}-{day:02d}T00:00:00" for month in range(14) for day in range(33)]
    taken = [day for day in days if re.fullmatch(TYPES["timestamp"].usual_json, f'"{day}"')]
    assert len(set(map(datetime.fromisoformat, taken))) == 365
