"""Feed files: their mistakes, their schema, and their drafts."""

import gzip
import json
import re
from datetime import datetime, timedelta

import jsonschema
import pytest
import yaml

from hippo import contracts
from hippo.errors import ConfigError, SourceError
from hippo.feeds.definition import json_schema
from hippo.feeds.draft import draft_feed
from hippo.feeds.parse import parse_feed
from tests.support.ledger import NDC, NPI, write
from tests.support.reading import feed_rules, parquet, read, workbook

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
        ("format: delimited", "format: csv", "line 3: format: give delimited, xlsx, parquet or json."),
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


def draft(tmp_path, name, content):
    text = draft_feed(write(tmp_path / name, content), ".")
    assert "Secret" not in text and NPI not in text
    return text


HEADER = ["Claim #", "Member Name", "Prescriber NPI", "Pharmacy NPI", "Drug NDC", "Fill Date", "Qty", "Total Cost"]
ROWS = [
    [f"C{number}", "Secret Doña", "1999999999", NPI, NDC, datetime(2024, 3, day), 30, price]
    for number, day, price in ((1, 1, 12.5), (2, 20, 7.25), (1, 1, -12.5))
]


def written(separator, number, day):
    rows = ([*row[:5], f"{row[5]:{day}}", "30", number(row[7])] for row in ROWS)
    return "".join(separator.join(row) + "\n" for row in [HEADER, *rows])


SAMPLES = {
    "us.csv": written(",", lambda price: f"${price}" if price > 0 else f"(${-price})", "%m/%d/%Y"),
    "european.txt": ("Export\n\n" + written(";", lambda it: str(it).replace(".", ","), "%d.%m.%Y")).encode("cp1252"),
    "mainframe.dat.gz": gzip.compress(("H~1\n" + written("~", str, "%d%b%Y") + "T~X~000005\n").encode()),
    "report.xlsx": workbook(Notes=[["a", "b", "c"], ["x", "y", "z"]], Claims=[["Acme"], [], HEADER, *ROWS]),
    "lake.parquet": parquet(dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True))),
    "api.json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], default=str),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_draft_reads_its_sample(tmp_path, name):
    first, second, reversal = read(
        SAMPLES[name], name=name, rules=feed_rules(draft(tmp_path, name, SAMPLES[name]))
    ).rows
    assert (second["npi"], str(second["price"]), str(second["timestamp"].date())) == (NPI, "7.250000", "2024-03-20")
    assert reversal["claim_id"] == first["id"]


def test_a_draft_leaves_open_what_its_sample_cannot_tell(tmp_path):
    text = draft(
        tmp_path, "a.csv", written(",", lambda price: f"{price * 100:.0f}" if price > 0 else "(1250)", "%m/%m/%Y")
    )
    assert re.search('timestamp: .*format: TODO.* "%m/%d/%Y" or "%d/%m/%Y"', text)
    with pytest.raises(
        ConfigError, match=r"(?s)price\.implied_decimals: replace TODO.*timestamp\.format: replace TODO"
    ):
        parse(text)


PBM = f"""\
Auth #|Sts|Svc Prov ID|Rx Nbr|Dt Filled|Prod/Svc ID|Qty|Refills Allowed|Plan Pd Amt|Pt Pay Amt|Prior Auth No
A1|P|{NPI}|7|20240301|{NDC}|30|3|10.50|5.00|PA9
A3|R|{NPI}|7|20240301|{NDC}|30|3|-10.50|-5.00|PA9
"""


def test_a_draft_is_not_misled_by_a_pbms_other_columns(tmp_path):
    paid, reversal = read(PBM, name="a.txt", rules=feed_rules(draft(tmp_path, "a.txt", PBM))).rows
    assert (paid["npi"], paid["ndc"], paid["price"]) == (NPI, NDC, 15.5)
    assert paid["match_key"] == reversal["match_key"] is not None


@pytest.mark.parametrize("original", ["A1", "A0"])
def test_a_draft_finds_the_column_that_names_a_claim_of_this_file_or_an_earlier_one(tmp_path, original):
    content = PBM.replace("Prior", "Original").replace("PA9", "", 1).replace("PA9", original)
    assert 'claim_id: ["Original Auth No"]' in draft(tmp_path, "a.txt", content)


@pytest.mark.parametrize(("unknown", "key"), [("Pt Pay Amt", "fields.price.sum"), ("Svc Prov ID", "reversals.match")])
def test_a_draft_asks_for_a_column_without_which_the_figures_would_be_wrong(tmp_path, unknown, key):
    with pytest.raises(ConfigError, match=f"{key}: replace TODO"):
        parse(draft(tmp_path, "a.txt", PBM.replace(unknown, "X1")))


@pytest.mark.parametrize(("last", "is_trailer"), [("A2|R||7|20240301||||||", False), ("A|2", True), ("END", True)])
def test_a_last_record_with_few_cells_is_no_trailer(tmp_path, last, is_trailer):
    assert ("trailer:" in draft(tmp_path, "a.txt", PBM + last)) == is_trailer


@pytest.mark.parametrize("content", ["", "a,b\n1,2\n", SAMPLES["us.csv"].partition("\n")[2], b"\x1f\x8b", b"PK\3\4"])
def test_no_draft_is_made_of_a_file_without_a_header_and_records(tmp_path, content):
    with pytest.raises(SourceError, match=r"a\.csv"):
        draft(tmp_path, "a.csv", content)
