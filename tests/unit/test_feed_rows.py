"""A partner's rows as claims and reverts."""

import hashlib
import json
import re
from datetime import date

import pytest
import xxhash

from hippo.errors import SourceError
from hippo.sources.rules import Rules
from tests.support.ledger import NDC, NPI
from tests.support.oracle import unkeyed
from tests.support.oracle_feeds import event_id
from tests.support.reading import feed_rules, parquet, read, workbook

BASE = """
name: acme
files: .
id: TXN
fields: {npi: NPI, ndc: NDC, price: PAID, quantity: QTY, timestamp: DOS}
"""
STATUS = "status: {column: STATUS, paid: [P, 1], reversal: R, ignore: [J, N]}\n"
USUAL = {"TXN": "1", "STATUS": "P", "NPI": NPI, "NDC": NDC, "PAID": "10", "QTY": "2", "DOS": "2024-03-01"}
USUAL |= {"RX": "77", "ORIG": "", "AT": "2024-03-02 08:00:00", "PLAN": "gold", "NAME": "Secret"}


def text(*changes):
    return "".join("|".join(row) + "\n" for row in [USUAL, *((USUAL | change).values() for change in changes)])


def rows(more, *changes, base=BASE):
    return read(text(*changes), name="extract.dat", rules=feed_rules(base + more))


def with_field(field, spec):
    return re.sub(rf"{field}: \w+", f"{field}: {spec}", BASE)


def claim_id(*values, feed="acme"):
    return event_id(feed, "claims", *values)


def test_a_row_becomes_a_claim_with_an_id_of_its_feed():
    (row,) = rows("keep: {plan: PLAN, b: ORIG}", {"TXN": " A-1 ", "PLAN": 'é "x" \\'}).rows
    assert (row["id"], row["feed"], row["partner_id"], row["line"]) == (claim_id("A-1"), "acme", "A-1", 2)
    assert json.loads(row["attributes"]) == {"b": None, "plan": 'é "x" \\'}
    assert (row["match_key"], row["ordered_at"]) == (None, None)


def test_ids_never_change_and_never_collide():
    # Journals and users' tables hold them.
    assert unkeyed(claim_id("1", "2")).hex() == "3ef8774272b335ab45c19ef4df03c25a"
    ids = {claim_id("12"), claim_id("1", "2"), claim_id("12", feed="other"), event_id("acme", "reverts", "12")}
    assert len(ids) == 4
    (row,) = rows("", {"RX": "2"}, base=BASE.replace("id: TXN", "id: [txn, rx]")).rows
    assert (row["id"], row["partner_id"]) == (claim_id("1", "2"), "1|2")


def test_a_code_is_the_same_once_pandas_has_made_a_float_of_it():
    written, resaved = rows("keep: {rx: RX}", {}, {"TXN": "1.0", "NDC": f"{NDC}.0", "RX": "77.0"}).values(
        "id", "ndc", "attributes"
    )
    assert written == resaved and written[0] == str(claim_id("1"))


@pytest.mark.parametrize(
    ("field", "spec", "cells", "value"),
    [
        ("ndc", "{column: NDC, pad: true}", {"NDC": "2323401"}, NDC),
        ("ndc", "{column: NDC, pad: true}", {"NDC": "0002-3234-01"}, NDC),
        ("npi", "{column: NPI, default: 0000000017}", {"NPI": " "}, "0000000017"),
        ("npi", "{constant: 1234567893}", {}, "1234567893"),
        ("price", "{sum: [PAID, RX]}", {"PAID": "$1,000.10", "RX": "(0.05)"}, "1000.050000"),
        ("price", "{sum: [PAID, ORIG], default: 0}", {}, "10.000000"),
        ("price", '{column: PAID, decimal: ","}', {"PAID": "1.234,5"}, "1234.500000"),
        ("quantity", "{column: QTY, implied_decimals: 3}", {"QTY": "0007500"}, "7.500000"),
        (
            "timestamp",
            '{column: DOS, format: "%d.%m.%Y", timezone: America/Chicago}',
            {"DOS": "1.3.2024"},
            "2024-03-01 06",
        ),
    ],
)
def test_a_field_is_read_as_its_mapping_says(field, spec, cells, value):
    ((found,),) = rows("", cells, base=with_field(field, spec)).values(field)
    assert found.removesuffix(":00:00+00:00") == value


@pytest.mark.parametrize(
    ("cells", "reason", "field"),
    [
        ({"TXN": "1.23457E+15"}, "scientific_notation", "id"),
        ({"TXN": ""}, "missing_field", "id"),
        ({"TXN": "1\x1f2"}, "invalid_character", "id"),
        ({"STATUS": "X"}, "unknown_status", "status"),
        ({"STATUS": ""}, "unknown_status", "status"),
        ({"PAID": "12,50"}, "decimal_comma", "price"),
        ({"PAID": "n/a"}, "not_a_number", "price"),
        ({"PAID": "-1"}, "out_of_range", "price"),
        ({"DOS": "03/01/2024"}, "needs_date_format", "timestamp"),
        ({"DOS": "2024-02-30"}, "invalid_timestamp", "timestamp"),
        ({"NDC": "2323401"}, "invalid_ndc", "ndc"),
        ({"PLAN": "a\0"}, "invalid_character", "keep.plan"),
        ({"RX": ""}, "missing_field", "match"),
        ({"AT": ""}, "missing_field", "order"),
    ],
)
def test_a_wrong_row_is_invalid_and_never_paid(cells, reason, field):
    found = rows(STATUS + "keep: {plan: PLAN}\nreversals: {match: [RX], order: AT}", cells)
    (row,) = found.rows
    assert (row["table"], row["kind"], row["reason"], row["field"]) == ("invalid", "claims", reason, field)
    assert row["id"] == (None if field == "id" else claim_id("1"))
    assert "Secret" not in str(found) and "name" not in str(found.counts)


def test_statuses_match_in_any_case_and_ignored_rows_are_counted():
    found = rows(STATUS, *({"STATUS": status} for status in ("p", "1", "r", "J", "N")))
    assert [row["table"] for row in found.rows] == ["claims", "claims", "reverts", "ignored", "ignored"]
    assert found.counts["ignored_rows", ""] == 2


BARE = {"STATUS": "R", "PAID": "", "QTY": "", "NDC": "", "NPI": ""}


def test_a_reversal_may_repeat_its_claims_id():
    (row,) = rows(STATUS, BARE).rows
    assert (row["id"], row["claim_id"]) == (event_id("acme", "reverts", "1"), claim_id("1"))
    assert (str(row["timestamp"].date()), row["match_key"], row["price"]) == ("2024-03-01", None, None)


def test_a_reversal_may_name_its_claim():
    paid, reversal, unnamed = rows(
        STATUS + "reversals: {claim_id: ORIG, order: AT}", {"AT": ""}, BARE | {"TXN": "2", "ORIG": "1"}, BARE
    ).rows
    assert (reversal["claim_id"], str(reversal["timestamp"].date())) == (paid["id"], "2024-03-02")
    assert (unnamed["kind"], unnamed["reason"], unnamed["field"]) == ("reverts", "missing_field", "claim_id")


def test_a_reversal_may_only_share_its_claims_prescription():
    more = "status: negative_price\nreversals: {match: [NPI, RX]}"
    paid, reversal, other = rows(more, {}, {"TXN": "2", "PAID": "(10.00)"}, {"RX": "78"}).rows
    assert paid["match_key"] == reversal["match_key"] != other["match_key"]
    assert (reversal["claim_id"], reversal["price"], paid["ordered_at"]) == (None, -10, paid["timestamp"])


def test_a_decimal_mark_beside_implied_decimals_is_named():
    base = with_field("quantity", "{column: QTY, implied_decimals: 3}")
    found = rows("", {"QTY": "30000.0"}, {"QTY": "n.a."}, {"QTY": "30000"}, base=base).values("quantity")
    assert found == [("decimals_not_implied", "quantity"), ("not_a_number", "quantity"), ("30.000000",)]


def test_a_match_key_stays_as_stored_ledgers_have_it():
    (paid,) = rows("status: negative_price\nreversals: {match: [NPI, RX]}", {}).rows
    digest = xxhash.xxh3_128_digest(f"acme\x1f{int(NPI)}\x1f77".encode())
    assert paid["match_key"].bytes == hashlib.sha256(b"acme").digest()[:4] + digest[4:]


def test_a_free_claim_is_reversed_by_its_quantity():
    found = rows("status: negative_price", {"PAID": "0"}, {"PAID": "0", "QTY": "-2"}, {"PAID": "-1e-13"}, {"PAID": "x"})
    assert [row["table"] for row in found.rows] == ["claims", "reverts", "claims", "invalid"]


TRAILER = "skip_rows: 1\ntrailer: {starts_with: TRL, count_field: 2}"
WHOLE = f'HDR|"{NPI}\n' + text({"TXN": "TRL1"}, {}, {"TXN": "3"}, {"TXN": "4"}) + "TRL|0004\n"


def test_a_trailer_vouches_for_the_file():
    rules = feed_rules(BASE + TRAILER)
    for content in (WHOLE, WHOLE + "\n||\n\x1a", WHOLE.replace("TRL|0004", "TRL|4" + "|" * 10)):
        assert len(read(content, rules=rules, name="a").rows) == 4
    sheet = workbook(A=[line.split("|") for line in WHOLE.splitlines()])
    assert len(read(sheet, rules=rules, name="a").rows) == 4
    assert len(read(WHOLE, rules=feed_rules(BASE + TRAILER.replace(", count_field: 2", "")), name="a").rows) == 4
    counting_all = feed_rules(BASE + TRAILER.replace("}", ", extra_rows: 3}"))
    assert len(read(WHOLE.replace("0004", "7"), rules=counting_all, name="a").rows) == 4


@pytest.mark.parametrize(
    ("more", "content", "cause"),
    [
        (TRAILER, WHOLE.replace("TRL|0004\n", ""), "doesn't end with a trailer .* cut off"),
        ("trailer: {starts_with: T}", text({"TXN": "T1"}, {"TXN": "T2"}), "doesn't end with a trailer .* cut off"),
        (TRAILER, WHOLE.replace("0004", "5"), "line 7: the trailer counts 5 records, but the file has 4"),
        (TRAILER, WHOLE.replace("0004", "x"), "field 2 of the trailer is not a count"),
        (TRAILER, WHOLE + text({}), "line 7: there is more after this trailer"),
        (TRAILER, text({}) + "TRL|1", r"no header row below line 1 \(skip_rows\)"),
        (
            "",
            text({}).replace("QTY", "QTY_D"),
            r"has no column QTY \(near: QTY_D\)\. Correct the feed file of acme",
        ),
        ("encoding: cp1252", text({"PLAN": "Doña"}), "line 2: the text is UTF-8, not cp1252"),
        ("encoding: ascii", text({"PLAN": "Doña"}), "line 2: the text is not ascii"),
        ("format: xlsx", text({}), "not an .xlsx workbook"),
        ("sheet: June", workbook(May=[[1]]), "has no sheet 'June', only 'May'"),
        ("format: json", json.dumps([{"TXN": 1, "NPI": 1, "NDC": 1, "PAYD": 1, "QTY": 1, "DOS": 1}]), "near: PAYD"),
        ("format: json", json.dumps({name: [value] for name, value in USUAL.items()}), "is saved by column"),
    ],
)
def test_a_file_that_does_not_fit_its_feed_is_refused(more, content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content, name="a", rules=feed_rules(BASE + more))


def test_every_format_gives_the_same_claim():
    more = 'decimal: ","\nkeep: {plan: PLAN}\nencoding: cp1252\n'
    rules = feed_rules(
        with_field("timestamp", '{column: DOS, format: "%d.%m.%Y"}').replace("id: TXN", "id: [TXN, RX]") + more
    )
    written = USUAL | {"PAID": "1,234", "DOS": "01.03.2024", "PLAN": "Doña"}
    typed = written | {"TXN": 1, "PAID": 1.234, "QTY": 2, "DOS": date(2024, 3, 1)}
    files = {
        "a.txt": text(written).encode("cp1252"),
        "resaved.csv": text(written).replace("|", ";").encode("utf-8-sig"),
        "a.xlsx": workbook(A=[list(typed), list(typed.values())]),
        "a.parquet": parquet({name: [value] for name, value in typed.items()}),
        "a.json": json.dumps([typed], default=str),
    }
    names = ("id", "price", "quantity", "timestamp", "attributes")
    expected = [(str(claim_id("1", "77")), "1.234000", "2.000000", "2024-03-01 00:00:00+00:00", '{"plan": "Doña"}')]
    assert {
        name: read(content, name=name, rules=rules).values(*names) for name, content in files.items()
    } == dict.fromkeys(files, expected)


def test_odd_records_in_a_partners_json_are_invalid():
    one = json.dumps(USUAL)
    records = [
        one,
        "7",
        one.replace('"TXN"', '"txn": 2, "TXN"'),
        one.replace('"10"', "null"),
        one.replace('"1"', '{"a": "Secret"}'),
    ]
    found = read("\n".join(records), name="a.jsonl", rules=feed_rules(BASE))
    assert found.values() == [
        (),
        ("not_an_object", None),
        ("duplicate_field", "id"),
        ("missing_field", "price"),
        ("not_a_string", "id"),
    ]
    assert "Secret" not in str(found)


def test_rules_hold_only_what_decides_a_reading_and_survive_as_text():
    rules = feed_rules(BASE + STATUS + "reversals: {match: RX, order: AT}\nkeep: {a: PLAN, b: RX}")
    respelt = "keep: {b: {column: RX}, a: PLAN}\nexpect_every: 2 days\nreversals: {order: AT, match: [RX]}\n"
    assert feed_rules(respelt + STATUS + BASE.replace("files: .", "files: elsewhere")).sha256 == rules.sha256
    assert feed_rules(BASE + STATUS).sha256 != rules.sha256
    assert Rules.parse.__wrapped__(rules.text).feed == rules.feed
