"""What `feed init` drafts from a sample file."""

import gzip
import json
import re
from datetime import datetime
from decimal import Decimal

import pytest

from hippo.errors import ConfigError, SourceError
from hippo.feeds.draft import draft_feed
from hippo.feeds.parse import parse_feed
from tests.support.drafts import candidates, choose
from tests.support.ledger import NDC, NPI, write
from tests.support.reading import feed_rules, parquet, read, workbook, zipped


def parse(text):
    return parse_feed(text.encode(), "acme.yaml")


def draft(tmp_path, name, content):
    text = draft_feed(write(tmp_path / name, content))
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
    paid, reversal = read(PBM, name="a.txt", rules=feed_rules(choose(draft(tmp_path, "a.txt", PBM), "price"))).rows
    assert (paid["npi"], paid["ndc"], paid["price"]) == (NPI, NDC, 15.5)
    assert paid["match_key"] == reversal["match_key"] is not None


@pytest.mark.parametrize("original", ["A1", "A0"])
def test_a_draft_finds_the_column_that_names_a_claim_of_this_file_or_an_earlier_one(tmp_path, original):
    content = PBM.replace("Prior", "Original").replace("PA9", "", 1).replace("PA9", original)
    assert 'claim_id: ["Original Auth No"]' in draft(tmp_path, "a.txt", content)


@pytest.mark.parametrize(("unknown", "key"), [("Pt Pay Amt", "fields.price"), ("Svc Prov ID", "reversals.match")])
def test_a_draft_asks_for_a_column_without_which_the_figures_would_be_wrong(tmp_path, unknown, key):
    with pytest.raises(ConfigError, match=f"{key}: replace TODO"):
        parse(draft(tmp_path, "a.txt", PBM.replace(unknown, "X1")))


@pytest.mark.parametrize(("last", "is_trailer"), [("A2|R||7|20240301||||||", False), ("A|2", True), ("END", True)])
def test_a_last_record_with_few_cells_is_no_trailer(tmp_path, last, is_trailer):
    assert ("trailer:" in draft(tmp_path, "a.txt", PBM + last)) == is_trailer


@pytest.mark.parametrize("content", ["", "a,b\n1,2\n", b"\x1f\x8b", b"PK\3\4"])
def test_no_draft_is_made_of_a_file_without_records(tmp_path, content):
    with pytest.raises(SourceError, match=r"a\.csv"):
        draft(tmp_path, "a.csv", content)


def sample(columns, *rows):
    """Each row starts with its claim number."""
    lines = [f"CLAIM_NBR,{columns},NPI,NDC,QTY,FILL_DATE", *(f"{row},{NPI},{NDC},30,2024-03-01" for row in rows)]
    return "\n".join(lines) + "\n"


# The key that is left open, and the total of its first candidate.
UNCERTAIN = {
    "cost and fee": (sample("INGREDIENT_COST_PAID,DISPENSING_FEE_PAID", "A,67.50,2.50"), "price", "70.00"),
    "cost sharing": (sample("PAID_AMOUNT,COPAY,DEDUCTIBLE,COINSURANCE", "A,40.00,5.00,15.00,10.00"), "price", "70.00"),
    "ncpdp": (sample("GROSS_AMOUNT_DUE,TOTAL_AMOUNT_PAID,PATIENT_PAY_AMOUNT", "A,99.00,60.00,10.00"), "price", "70.00"),
    "only the plan's part": (sample("TOTAL_AMOUNT_PAID", "A,70.00"), "price", "70.00"),
    "only the bill": (sample("GROSS_AMOUNT_DUE", "A,70.00"), "price", "70.00"),
    "an amount by its values": (sample("PRICE,X9", "A,70.00,1.25"), "price", "70.00"),
    "an empty amount": (sample("PRICE,SALES_TAX", "A,70.00,"), "price", "70.00"),
    "flag": (sample("PRICE,REVERSAL_IND", "A,70.00,N", "B,9.00,N", "B,9.00,Y"), "status", "70.00"),
    "flag never set": (sample("PRICE,IsDeleted", "A,70.00,false"), "status", "70.00"),
    "date of a reversal": (sample("PRICE,VOID_DATE", "A,70.00,", "B,10.00,2024-03-05"), "status", "70.00"),
    "R of unknown sign": (sample("PRICE,STATUS", "A,70.00,P", "B,9.00,P", "B,9.00,R"), "status", "70.00"),
    "a status by its values": (sample("PRICE,X9", "A,70.00,B1", "B,9.00,B1", "B,9.00,B3"), "status", "88.00"),
    "response and transaction": (
        sample("PRICE,TRANSACTION_CODE,RESPONSE_STATUS", "A,70.00,B1,P", "B,9.00,B1,P", "B,9.00,B2,A", "C,5.00,B1,R"),
        "status",
        "70.00",
    ),
    "sequence": (sample("PRICE,SEQ_NBR", "A,90.00,9", "A,70.00,10"), "versions", "70.00"),
    "sequence that doesn't repeat yet": (sample("PRICE,CLAIM_VERSION", "A,70.00,1"), "versions", "70.00"),
}


@pytest.mark.parametrize("case", UNCERTAIN)
def test_a_draft_never_guesses_about_money(tmp_path, case):
    content, key, total = UNCERTAIN[case]
    text = draft(tmp_path, "a.csv", content)
    with pytest.raises(ConfigError, match=f"{key}: replace TODO"):
        parse(text)
    assert candidates(text, key)[0][1].startswith(total)
    parse(choose(text, key))


def test_each_candidate_for_the_price_gives_the_total_beside_it(tmp_path):
    content = sample("PLAN_PAID,COPAY,DEDUCTIBLE,BILLED", "A,400E,50{,0{,999I", "B,100{,00{,25{,200{")
    text = draft(tmp_path, "a.csv", content)
    for number, (_, result) in enumerate(listed := candidates(text, "price")):
        rows = read(content, name="a.csv", rules=feed_rules(choose(text, "price", number))).rows
        assert sum(row["price"] for row in rows) == Decimal(result.partition(";")[0])
    assert len(listed) == 5 and listed[0][1] == "57.55"


def test_a_draft_adds_no_default(tmp_path):
    text = draft(tmp_path, "a.csv", sample("PLAN_PAID,COPAY", "A,1.50,NULL", "B,1.50,2.00"))
    feed = parse(choose(text, "price"))
    assert (feed.fields.price.default, feed.empty_values) == (None, ["NULL"])
    assert "add default: 0 if" in candidates(text, "price")[0][1]


ONE = sample("PRICE,NOTE", "A,1.50,x", "B,2.25,y")


@pytest.mark.parametrize(
    ("name", "content", "key", "value"),
    [
        ("a.csv", ONE.replace("x", r'"5\" pen, fine"'), "quoting", "backslash"),
        ("a.txt", ONE.replace(",", "|").replace("x", '"Fine" pen'), "quoting", "none"),
        ("a.csv", ONE.replace("x", r"\N"), "empty_values", ["\\N"]),
        ("a.zip", zipped({"in/a.csv": ONE}), "format", "delimited"),
        ("a.csv", ONE + "TRL,3.75,2\n", "trailer", {"starts_with": "TRL", "count_field": 3, "amount_field": 2}),
        (
            "a.zip",
            zipped({"a.csv": ONE, "a.ctl": "2|3.75"}),
            "trailer",
            {"file": "{stem}.ctl", "count_field": 1, "amount_field": 2},
        ),
        ("t/FILL_DATE=2024-03-01/a.csv", re.sub(",(FILL_DATE|2024-03-01)", "", ONE), "format", "delimited"),
        ("a.csv", ONE.replace("2024-03-01", "45352"), "format", "delimited"),
    ],
    ids=["spark", "unquoted", "nulls", "zip", "trailer", "control file", "partition", "serial dates"],
)
def test_a_draft_has_the_keys_that_its_sample_needs(tmp_path, name, content, key, value):
    rules = feed_rules(draft(tmp_path, name, content))
    assert rules.feed.model_dump(exclude_defaults=True)[key] == value
    assert read(content, name=name, rules=rules).values("price", "timestamp") == [
        (price, "2024-03-01 00:00:00+00:00") for price in ("1.500000", "2.250000")
    ]


def test_a_draft_leaves_out_other_kinds_of_file(tmp_path):
    write(tmp_path / "invoice.pdf", "%PDF")
    assert parse(draft(tmp_path, "a.csv", ONE)).files == f"{tmp_path}/*.csv"


def test_a_draft_does_not_choose_between_sheets_of_records(tmp_path):
    with pytest.raises(ConfigError, match="sheet: replace TODO"):
        parse(draft(tmp_path, "a.xlsx", workbook(May=[HEADER, *ROWS], June=[HEADER, ROWS[0]])))


def test_a_draft_numbers_the_columns_of_a_file_without_a_header(tmp_path):
    text = draft(tmp_path, "a.csv", "HDR,Acme,March\n" + SAMPLES["us.csv"].partition("\n")[2])
    assert "columns: [COLUMN_1, " in text and "skip_rows: 1" in text and "status: TODO" in text
    assert candidates(text, "price") == [("COLUMN_8", "7.25")]


def test_a_fixed_width_draft_shows_what_its_sample_can_confirm(tmp_path):
    rows = (f"K{n}Secret, A 1234567893{NDC}20240301{price} " for n, price in enumerate(["00125{", "00030E", "00125}"]))
    text = draft(tmp_path, "a.zip", zipped({"a.dat": "\n".join(["HDR ACME", *rows, "TRL000003", ""])}))
    for expected in ("skip_rows: 1", 'count_field: "4-9"', "NPIs are at 13-22", "Dates are at 34-41", "number at 47"):
        assert expected in text
    for key, given in {"CLAIM": "1-2", "NPI": "13-22", "NDC": "23-33", "FILLED": "34-41", "PRICE": "42-47"}.items():
        text = text.replace(f"{key}: TODO", f"{key}: {given}")
    text = text.replace("QUANTITY: TODO", "QUANTITY: 22").replace("status: TODO", "status: negative_price")
    found = read((tmp_path / "a.zip").read_bytes(), name="a.zip", rules=feed_rules(text.replace("s: TODO", "s: 2")))
    assert [row["table"] for row in found.rows] == ["claims", "claims", "reverts"]
    assert found.rows[1]["price"] == Decimal("3.05")
