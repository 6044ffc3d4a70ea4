"""How a file's JSON becomes valid and invalid records."""

import json

import pytest

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.rules import contract_1
from tests.support.ledger import NDC, NPI, claim, revert, uuid
from tests.support.odd_records import FIELDS
from tests.support.reading import read

ONE = json.dumps(claim(1))


def without(record, field):
    return {name: value for name, value in record.items() if name != field}


def test_fields_match_in_any_case_and_order_and_unknown_ones_are_only_reported():
    shuffled = {f" {name.upper()}": value for name, value in reversed(claim(1).items())}
    found = read([claim(1), shuffled, claim(1, payer="x", lines=[{"price": 1}])])
    assert found.values(*FIELDS) == [(uuid(1), NPI, NDC, "10.000000", "2.000000", "2024-03-01 12:00:00+00:00")] * 3
    assert found.notes == {("unknown_field", "payer"): 1, ("unknown_field", "lines"): 1}


def test_float_noise_is_counted():
    found = read([claim(1, price=64368.00000000001), claim(2, price=0.1 + 0.2), claim(3)])
    assert found.values("price") == [("64368.000000",), ("0.300000",), ("10.000000",)]
    assert found.notes == {("float_noise", "price"): 2}


@pytest.mark.parametrize(
    ("text", "usable_id", "reason", "field"),
    [
        *((text, None, "not_an_object", None) for text in ("1", '"x"', "null", "[]", f"[{ONE}]")),
        ("{}", None, "missing_field", "id"),
        (json.dumps(claim(1, id="1")), None, "invalid_uuid", "id"),
        (json.dumps(without(claim(1), "ndc")), uuid(1), "missing_field", "ndc"),
        (json.dumps(claim(1, price=None)), uuid(1), "missing_field", "price"),
        (json.dumps(claim(1, price="12.5")), uuid(1), "not_a_number", "price"),
        (json.dumps(claim(1, quantity=0)), uuid(1), "out_of_range", "quantity"),
        (json.dumps(claim(1, npi="\0")), uuid(1), "invalid_character", "npi"),
        (json.dumps(claim(1, npi="\udc00")), uuid(1), "invalid_character", "npi"),
        (ONE.replace('"price": 10', '"price": 1e400'), uuid(1), "out_of_range", "price"),
        (ONE.replace('"price": 10', '"price": 10, "PRICE": 11'), uuid(1), "duplicate_field", "price"),
    ],
)
def test_an_invalid_record_is_kept_with_its_reason_and_position(text, usable_id, reason, field):
    _, invalid, _ = read(f"[{ONE},\n\n{text}, {ONE}]").rows
    assert (invalid["position"], invalid["line"], invalid["reason"], invalid["field"]) == (2, 3, reason, field)
    assert str(invalid["id"]) == str(usable_id)


def test_an_invalid_record_names_every_wrong_field_and_shows_it_as_written():
    (invalid,) = read([claim(1, price="1.50", ndc=[1.50, {"é": None}])]).rows
    assert json.loads(invalid["problems"]) == {"ndc": "not_a_string", "price": "not_a_number"}
    assert json.loads(invalid["fields"]) == claim(1, quantity="2.000000", timestamp="2024-03-01T12:00:00+00:00") | {
        "ndc": '["1.5", [["\\u00e9", null]]]',
        "price": '"1.50"',
    }


def test_a_field_repeated_with_the_same_value_is_valid():
    assert read(ONE.replace('"price": 10', '"price": 10, "price": 10.0')) == read(ONE)


def test_a_pharmacy_may_call_its_npi_id():
    found = read([{"id": NPI, "chain": "a"}, {"id": "7", "npi": NPI, "chain": "b"}], "pharmacies")
    assert found.values("npi", "chain") == [(NPI, "a"), (NPI, "b")]


def test_notes_name_a_bounded_and_repeatable_choice_of_unknown_fields():
    names = [f"extra_{number:03d}" for number in range(300)]
    record = claim(1) | dict.fromkeys([*reversed(names), "a@b\0" + "c" * 100], 1)
    assert read([record], rules=contract_1()).notes == {
        ("unknown_field", name): 1 for name in [*names[:100], "(other)"]
    }
    odd = "a@b\ufffd" + "c" * 60
    assert read([record]).notes == {("unknown_field", name): 1 for name in [odd, *names[:99], "(other)"]}


@pytest.mark.parametrize(
    ("content", "name"), [("[]", "a.json"), (" [\n] ", "a.json"), ("", "a.jsonl"), ("\r\n\n", "a.ndjson")]
)
def test_a_file_may_hold_no_records(content, name):
    assert read(content, name=name) == (None, [], {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty, so it was probably cut off"),
        ("\ufeff \n", "is empty, so it was probably cut off"),
        (f"[{ONE},\n{ONE}", r"line 2, column \d+ \(record 3\).* ends before the array does"),
        (f"{ONE}\n{ONE[:50]}", r"line 2, .*\(record 2\).* ends inside a record"),
        (f"[{ONE},\n]", r"line 2, column 1 \(record 2\)"),
        (f"[{ONE} {ONE}]", "expecting ',' or ']'"),
        (f"[{ONE}]\n[{ONE}]", "more after the end of the array"),
        (ONE.replace(": 10", ": NaN"), "holds NaN"),
        (ONE.replace(": 10", ": 010"), "malformed JSON"),
        (f'{ONE}\n{{"note": "Doña"}}'.encode("cp1252"), "line 2: the text is in an unknown encoding"),
        ('[{"note": "ñ'.encode()[:-1], "ends inside a character"),
        (f'{{"claims": [{ONE}]}}', "wrapped in an outer object"),
        (f'{{"page": 1}}\n{{"data": {{"items": [{ONE}]}}}}', "wrapped in an outer object"),
        (f"[[{ONE}, {ONE}]]", "wrapped in an outer object or list"),
        ([revert(1, 2), {}, revert(2, 3)], "holds reverts, not claims"),
        ([{"id": NPI, "chain": "a"}], "holds pharmacies, not claims"),
    ],
)
def test_a_malformed_file_is_refused_by_name_and_without_its_content(content, message):
    with pytest.raises(SourceError, match=f"^file.json.*{message}") as refusal:
        read(content)
    assert NPI not in str(refusal.value)


@pytest.mark.parametrize(
    "record",
    [claim(1, price="1", original=claim(1)), without(claim(1, chain="a"), "price"), without(claim(1), "timestamp")],
)
def test_a_file_of_one_invalid_claim_is_not_taken_for_something_else(record):
    (invalid,) = read([record]).rows
    assert str(invalid["id"]) == uuid(1)


BY_COLUMN = {field: {"0": value} for field, value in claim(1).items()}


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        (BY_COLUMN, "is saved by column"),
        ({field: [value] for field, value in claim(1).items()}, "is saved by column"),
        ({"columns": list(claim(1)), "data": [list(claim(1).values())]}, "has its column names apart"),
        ([list(claim(1).values())], "holds lists of values"),
        (f"[{ONE}]", "it was encoded twice"),
        ([ONE, ONE], "it was encoded twice"),
        ({"error": {"code": 403, "user": NPI}}, "a server's error message"),
        ([{"id": uuid(1), "npi": NPI, "Jane Doe": 1}], r"even half of the fields .* ndc \(missing_field\)"),
        ([1], "The first is no JSON object"),
    ],
)
def test_a_file_in_another_shape_is_refused_by_contract_2_only(content, shape):
    with pytest.raises(SourceError, match=f"^file.json .*{shape}") as refusal:
        read(json.dumps(content))
    assert NPI not in str(refusal.value) and "Jane" not in str(refusal.value)
    assert {row["table"] for row in read(json.dumps(content), rules=contract_1()).rows} == {"invalid"}


def test_one_record_with_half_of_its_fields_valid_spares_the_file():
    assert len(read([BY_COLUMN, {"id": uuid(1), "npi": NPI, "ndc": NDC}]).rows) == 2


def test_a_byte_order_mark_between_joined_files_is_skipped_by_contract_2_only():
    joined = f"\ufeff{ONE}\n\ufeff{ONE}\n"
    assert read(joined).values("line") == [("1",), ("2",)]
    with pytest.raises(SourceError, match="line 2, column 1"):
        read(joined, rules=contract_1())


def test_the_limits_are_exact():
    def nested(levels):
        return ONE[:-1] + ', "x": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"

    def sized(characters):
        return ONE[:-1] + ', "x": "' + "." * (characters - len(ONE) - 9) + '"}'

    for write, limit in ((nested, CONTRACT.limits.nesting), (sized, CONTRACT.limits.record_characters)):
        assert read(f"[{write(limit)},{write(limit)}]").values(*FIELDS) == read(ONE).values(*FIELDS) * 2
        with pytest.raises(SourceError, match=rf"\(record 2\).* {limit:,} "):
            read(f"[{write(limit)},{write(limit + 1)}]")
