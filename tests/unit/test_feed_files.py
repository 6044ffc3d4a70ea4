"""Feed files: their mistakes and their schema."""

import json
from datetime import timedelta

import jsonschema
import pytest
import yaml

from hippo import contracts
from hippo.errors import ConfigError
from hippo.feeds.definition import json_schema
from hippo.feeds.parse import parse_feed

WHOLE = """\
name: acme
files: ../incoming/acme
format: delimited
delimiter: "|"
encoding: cp1252
skip_rows: 1
trailer: {starts_with: TRL, count_field: 2}
id: [TRANSACTION_ID]
fields:
  npi: PHARMACY_NPI
  ndc: {column: NDC, pad: true}
  price: {sum: [PLAN_PAID, PATIENT_PAID], default: 0}
  quantity: {column: QTY, implied_decimals: 3}
  timestamp: {column: DATE_OF_SERVICE, format: "%Y%m%d", timezone: America/Chicago}
keep: {plan: GROUP_ID}
status: {column: STATUS, paid: [P, 01], reversal: [R], ignore: [NO]}
reversals:
  match: [PHARMACY_NPI, RX_NUMBER, FILL_NUMBER, DATE_OF_SERVICE]
  order: {column: ADJUDICATED_AT, format: "%m/%d/%Y %H:%M:%S"}
expect_every: 1 day
"""
PRESET = "name: t\nfiles: .\npreset: tuva\nfields:\n  npi: {default: 0123456701}\n  price: paid_amount\n"


def parse(text):
    return parse_feed(text.encode(), "acme.yaml")


def test_values_are_read_as_they_are_written():
    feed = parse(WHOLE)
    assert (feed.status.paid, feed.status.ignore, feed.expect_every) == (["P", "01"], ["NO"], timedelta(days=1))
    assert parse_feed(WHOLE.replace("\n", "\r\n").encode("utf-16"), "acme.yaml") == feed


def test_a_file_adds_to_its_preset_or_overrides_it():
    fields = parse(PRESET).fields
    assert (fields.npi.column, fields.npi.default) == ("dispensing_provider_npi", "0123456701")
    assert (fields.price.column, fields.ndc.column) == ("paid_amount", "ndc_code")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("delimiter:", "delimeter:", r"line 4: delimeter: no such key\. Did you mean delimiter\?"),
        ("  quantity:", "  quantty:", r"line 13: fields\.quantty: no such key\. Did you mean quantity\?"),
        ("implied_decimals", "implied_decimal", r"line 13: fields\.quantity\.implied_decimal: .* implied_decimals\?"),
        ("reversal: [R]", "reversed: [R]", r"line 16: status\.reversed: no such key\. Did you mean reversal\?"),
        ("id: [TRANSACTION_ID]", "id: {colum: A}", r"line 8: id\.colum: no such key\. Did you mean column\?"),
        ("{plan: GROUP_ID}", "{plan: {colum: A}}", r"line 15: keep\.plan\.colum: no such key\. Did you mean column\?"),
        ("  order:", "order:", "line 19: order: no such key. Indent it under reversals."),
        ("  npi: PHARMACY_NPI\n", "", r"line 9: fields\.npi: it is missing\. Add it\."),
        ("  npi: PHARMACY_NPI", "  npi:", r"line 10: fields\.npi: it is empty.*"),
        ("npi: PHARMACY_NPI", "npi: {constant: 123}", r"line 10: fields\.npi\.constant: it is not a valid npi .*"),
        ("npi: PHARMACY_NPI", "npi: TODO", r"line 10: fields\.npi: replace TODO.*"),
        ("format: delimited", "format: csv", "line 3: format: give delimited, fixed, xlsx, parquet or json."),
        ("format: delimited", "preset: tuvah", r"line 3: preset: .* Did you mean tuva\?"),
        ("skip_rows: 1", "skip_rows: one", "line 6: skip_rows: give a whole number."),
        ("skip_rows: 1", "name: b", "line 6: name: it is given twice. Keep one."),
        ("name: acme", "name: default", "line 1: name: default is the feed of .*"),
        ("name: acme", "name: Acme Rx", "line 1: name: use up to 63 lower-case.*"),
        ("cp1252", "ansi-9", "line 5: encoding: no such encoding.*"),
        ("cp1252", "zip", "line 5: encoding: no such encoding.*"),
        ('"|"', "|", "line 4: delimiter: give one punctuation character, in quotes.*"),
        ('"%Y%m%d"', "YYYYMMDD", r"line 14: fields\.timestamp\.format: give the year, the month and the day.*"),
        ('"%Y%m%d"', "%Y%m%d", "line 14: this is not YAML: .* put quotes around a value that has %.*"),
        ("[TRANSACTION_ID]", "[TRANSACTION_ID", "line 8: this is not YAML: .*"),
        ("America/Chicago", "Central", r"line 14: fields\.timestamp\.timezone: no such time zone.*"),
        ("[NO]", "[p]", "line 16: status: P is listed twice."),
        ("status: {", "status: negative #", r"line 16: status: .* Did you mean negative_price\?"),
        ("status: {", "#", "line 17: reversals: give a status too.*"),
        ("  match:", "  claim_id:", r"line 18: reversals\.claim_id: give as many columns as id has \(1\)\."),
        ("format: delimited", "format: fixed", "line 3: format: give the columns with their positions.*"),
        ("skip_rows: 1", "columns: {A: 1-2}", "line 6: columns: positions need format: fixed."),
        ("skip_rows: 1", "columns: {A: 9-2}", r"line 6: columns\.A: give a number from 1, or a first and a last.*"),
        ("skip_rows: 1", "columns: [NDC, QTY]", "line 6: columns: add ADJUDICATED_AT, DATE_OF_SERVICE, .*"),
        ("skip_rows: 1", "aliases: {QTTY: Q}", "line 6: aliases: QTTY is not mapped to anything."),
        ("skip_rows: 1", "aliases: {QTY: ndc}", "line 6: aliases: NDC would stand for two columns."),
        ("skip_rows: 1", "quoting: no", r"line 6: quoting: give double, backslash or none\. Did you mean none\?"),
        ("starts_with: TRL, ", "", "line 7: trailer: give starts_with, or the control file."),
        ("starts_with: TRL", 'file: "../{stem}"', r"line 7: trailer\.file: give the name of a file beside the data.*"),
        ("count_field: 2", "count_field: 4-9", "line 7: trailer: give its fields as numbers, not positions."),
        ("count_field: 2", "amount_field: 2, amount_of: plan_paid", r"line 7: trailer\.amount_of: give plan_paid .*"),
        ("1 day", "daily", "line 20: expect_every: give a number of hours, days.*"),
    ],
)
def test_a_mistake_gives_its_line_its_key_and_the_near_match(old, new, message):
    with pytest.raises(ConfigError, match=rf"^acme\.yaml, {message}$"):
        parse(WHOLE.replace(old, new))


def test_what_is_no_feed_file_is_refused_quickly():
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    for text in ("", "- a", "[" * 50_000, "a: &a [*a]", laughs, "#" * 2**17, "\0", "? [a]\n: b"):
        with pytest.raises(ConfigError, match=r"^acme\.yaml"):
            parse(text)


def test_the_shipped_schema_is_current_and_agrees_with_the_reader():
    shipped = json.loads((contracts.FOLDER / "feed.schema.json").read_text())
    assert shipped == json_schema(), "run: hippo feed schema > contracts/feed.schema.json"
    is_valid = jsonschema.Draft202012Validator(shipped).is_valid
    assert is_valid(yaml.safe_load(WHOLE)) and is_valid(yaml.safe_load(PRESET))
    for old, new in (("pad:", "padd:"), ("  npi: PHARMACY_NPI\n", ""), ("delimited", "csv")):
        assert not is_valid(yaml.safe_load(WHOLE.replace(old, new)))
