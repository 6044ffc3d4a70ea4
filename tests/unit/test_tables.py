"""Claims in delimited text, workbooks and Parquet, with the standard columns."""

import gzip
import random
from datetime import datetime
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from hippo.errors import SourceError
from hippo.sources.readers import delimited, lines
from tests.support.ledger import NDC, NPI, claim, revert, uuid
from tests.support.odd_records import FIELDS
from tests.support.reading import parquet, read, read_many, with_xml, workbook

CLAIMS = [claim(number, price=price) for number, price in enumerate([0.1, 1234.5, 64368.00000000001, 7, 0], start=1)]
ROWS = [list(FIELDS), *([record[field] for field in FIELDS] for record in CLAIMS)]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
HEADER, FIRST, *_, LAST = CLEAN.splitlines()
COLUMNS = {field: [record[field] for record in CLAIMS] for field in FIELDS}
NOON = datetime(2024, 3, 1, 12)

FORMS = {
    "plain.csv": CLEAN,
    "no last newline.csv": CLEAN.strip(),
    "excel.csv": ("sep=;\n" + CLEAN.replace(",", ";")).replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac.tsv": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "dos.csv": CLEAN + "\x1a",
    "quoted.csv": "".join('"' + '","'.join(map(str, row)) + '"\n' for row in ROWS),
    "padded.csv": "".join(' "' + ' " , "'.join(map(str, row)) + '" \n' for row in ROWS),
    "spaces.csv": CLEAN.replace(",", " |\xa0").replace(HEADER.replace(",", " |\xa0"), HEADER.upper().replace(",", "|")),
    "titled.csv": 'Claims, "March"\n\n' + CLEAN.replace("\n", "\n,,,\n\n"),
    "separator after each record.csv": HEADER + "\n" + CLEAN.removeprefix(HEADER + "\n").replace("\n", ",\n"),
    "separator after the header.csv": CLEAN.replace(HEADER, HEADER + ","),
    "two lines in a note.csv": CLEAN.replace("\n", ',"a,\n""b"""\n'),
    "joined.csv": CLEAN.replace(FIRST + "\n", f"{FIRST}\n\ufeff{HEADER}\n"),
    "dollars.csv": CLEAN.replace("1234.5", '"$1,234.50"'),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "text.xlsx": workbook(Notes=[["Read me"]], Claims=[["March"], [], *ROWS]),
    "dates.xlsx": workbook(Claims=[ROWS[0], *([*row[:-1], NOON] for row in ROWS[1:])]),
    "a workbook by another name.csv": workbook(Claims=ROWS),
    "floats.parquet": parquet(COLUMNS),
    "typed.parquet": parquet(
        COLUMNS
        | {
            "id": pa.array([UUID(it).bytes for it in COLUMNS["id"]], pa.uuid()),
            "price": [Decimal(str(it)) for it in COLUMNS["price"]],
            "ndc": pa.array(COLUMNS["ndc"]).dictionary_encode(),
            "timestamp": [datetime(2024, 3, 1, 6, tzinfo=ZoneInfo("America/Chicago"))] * len(CLAIMS),
        },
        row_group_size=2,
    ),
    "version 2.parquet": parquet(
        COLUMNS, use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY", "npi": "DELTA_LENGTH_BYTE_ARRAY"}
    ),
    "spark.parquet": parquet(COLUMNS | {"timestamp": pa.array([NOON] * 5, pa.timestamp("ns"))}, flavor="spark"),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_form_of_a_table_does_not_matter(name):
    found = read(FORMS[name], name=name)
    assert found.values("position", *FIELDS) == read(CLAIMS).values("position", *FIELDS)
    assert found.counts["float_noise", "price"] == 1


def test_an_invalid_record_is_the_same_in_a_table_as_in_json():
    records = [claim(1), claim(2, quantity=0), claim(3, ndc="x"), claim(4, price=None)]
    text = "\n".join([HEADER, *(",".join(str(it[field]) for field in FIELDS) for it in records)]).replace("None", "")
    del records[3]["price"]
    assert read(text, name="a.csv").values("id") == read(records).values("id")
    assert [row.get("fields") for row in read(text, name="a.csv").rows] == [
        row.get("fields") for row in read(records).rows
    ]


def test_reverts_come_in_tables_too_and_other_columns_are_counted():
    found = read(f"Timestamp,claim_id,id,Why\n2024-03-05 12:00,{uuid(1)},{uuid(2)},x\n", "reverts", "a.csv")
    assert found.values("id", "claim_id", "timestamp") == read([revert(2, 1)], "reverts").values(
        "id", "claim_id", "timestamp"
    )
    assert found.notes == {("unknown_field", "why"): 1}


def test_a_record_has_the_line_on_which_it_starts():
    text = f'Title\n{HEADER},note\n{FIRST},"a\nb"\n\n{LAST},\n'
    assert read(text, name="a.csv").values("position", "line") == [("1", "3"), ("2", "6")]
    assert read(workbook(A=[[], [], *ROWS[:2], [], ROWS[2]]), name="a.xlsx").values("line") == [("4",), ("6",)]
    assert set(read(FORMS["floats.parquet"], name="a.parquet").values("line")) == {("None",)}


REFUSED = {
    "cut in a row.csv": (CLEAN[:-30], "line 6: it has 3 fields, not 6. The file may be cut off"),
    "cut in a quote.csv": (FORMS["quoted.csv"][:-9], "line 6: a quote isn't closed"),
    "split.csv": (CLEAN.replace("1234.5", "1,234.5"), "line 3: it has 7 fields, not 6. Put a value"),
    "one spare separator.csv": (CLEAN.replace(",7,2,2024-03-01T12:00:00", ",7,2,2024-03-01,"), "line 5: it has 7"),
    "total.csv": (CLEAN + "Total,5\n", "line 7: .*If this is a trailer"),
    "two stray quotes.csv": (f'{HEADER},note\n{FIRST},"Secret\n{LAST},b"\n', "line 2: a quote isn't closed"),
    "windows.csv": (f"{HEADER},name\n{FIRST},a\n{LAST},Secret Doña".encode("cp1252"), "line 3: .*unknown encoding"),
    "misspelt.csv": (CLEAN.replace("quantity", "Quantty"), r"has no column quantity \(near: Quantty\)"),
    "no header.csv": (CLEAN.replace(HEADER, "Secret"), "has no header row"),
    "header sorted down.csv": (f"{FIRST}\n{CLEAN}", "line 1: it looks like a record"),
    "column twice.csv": (CLEAN.replace("\n", ",Price\n", 1), "line 1: 2 columns are named price"),
    "empty.csv": ("", "is empty"),
    "shifted.csv": (CLEAN.replace(HEADER, ",".join(reversed(FIELDS))), "even half of the fields"),
    "long.csv": (CLEAN + "x" * 2**22, "line 7 is over 1,048,576 characters"),
    "two sheets.xlsx": (workbook(May=ROWS, June=ROWS), "several sheets"),
    "misspelt.xlsx": (workbook(A=[["Id", "NPI", "NDC", "Prices", "quantity", "timestamp"], ROWS[1]]), "near: Prices"),
    "cut.xlsx": (workbook(A=ROWS)[:-40], "damaged"),
    "text.xlsx": (CLEAN, "not an .xlsx workbook"),
    "cut.parquet": (FORMS["floats.parquet"][:-40], "damaged, cut off"),
    "empty.parquet": (b"", "damaged, cut off"),
    "lacking.parquet": (parquet({"id": [uuid(1)], "Secret": [1]}), "has no column npi, ndc"),
    "nested.parquet": (parquet(COLUMNS | {"price": [[1]] * 5}), "column price: it holds lists"),
    "long.parquet": (parquet(COLUMNS | {"ndc": ["Secret" * 1000] * 5}), "column ndc: a value is over 2,048 bytes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_table_that_cannot_be_read_whole_is_refused_with_its_cause_and_without_its_content(name):
    content, cause = REFUSED[name]
    with pytest.raises(SourceError, match=f"^{name}.*{cause}") as refusal:
        read(content, name=name)
    assert "Secret" not in str(refusal.value) and NPI not in str(refusal.value)


@pytest.mark.parametrize("read_bytes", [300, 2**20])
def test_pieces_read_at_once_give_what_rows_read_singly_give(read_bytes, monkeypatch):
    draw = random.Random(read_bytes)

    def text():
        quote, end = draw.choice(["", "", '"']), draw.choice(["\n", "\r\n", "\r"])
        rows = [[*row, draw.choice(["", "é", "a b"])] for row in [ROWS[0], *draw.choices(ROWS, [1, *[20] * 5], k=20)]]
        whole = "".join(",".join(f"{quote}{cell}{quote}" for cell in row) + end for row in rows)
        for _ in range(draw.choice([0, 1, 1, 2])):
            at = draw.randrange(len(whole))
            whole = (
                whole[:at] + draw.choice([*'",\n\r \0\ufeff\u200b', "", "\n\n", '""']) + whole[at + draw.randrange(2) :]
            )
        return whole

    texts, simple_records, used = [text() for _ in range(300)], delimited._simple_records, []
    monkeypatch.setattr(lines, "_READ_BYTES", read_bytes)
    monkeypatch.setattr(delimited, "_simple_records", lambda *given: used.append(simple_records(*given)) or used[-1])
    found = read_many(texts, name="a.csv")
    monkeypatch.setattr(delimited, "_simple_records", lambda *_: None)

    for content, at_once, singly in zip(texts, found, read_many(texts, name="a.csv"), strict=True):
        assert at_once == singly, content
    assert sum(map(bool, used)) > 50 and 20 < sum(bool(file.error) for file in found) < 250


def test_a_number_keeps_the_leading_zeros_that_its_format_shows():
    def pad(book):
        book["A"]["C2"].number_format = "00000000000"

    assert read(workbook(pad, A=[ROWS[0], [uuid(1), NPI, int(NDC), 1, 1, NOON]]), name="a.xlsx").values("ndc") == [
        (NDC,)
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<fill><patternFill/></fill>", b"<fill/>"),
        (b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"),
    ],
    ids=["empty fill", "strict"],
)
def test_workbooks_of_other_programs_are_read(old, new):
    content = with_xml(with_xml(workbook(A=ROWS), b" />", b"/>"), old, new)
    assert read(content, name="a.xlsx").values(*FIELDS) == read(CLAIMS).values(*FIELDS)


def test_parquet_floats_are_their_shortest_digits_and_nan_is_missing():
    columns = {field: values[:3] for field, values in COLUMNS.items()}
    columns |= {"price": pa.array([0.1, float("nan"), None], pa.float32()), "ndc": [12345678901.0] * 3}
    assert read(parquet(columns), name="a.parquet").values("price", "ndc") == [
        ("0.100000", "12345678901"),
        *[("missing_field", "price")] * 2,
    ]


def test_a_damaged_parquet_file_with_checksums_is_read_whole_or_refused():
    content, chance, damaged = parquet(COLUMNS, write_page_checksum=True), random.Random(1), []
    for _ in range(300):
        damaged.append(bytearray(content))
        damaged[-1][chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    found = read_many(map(bytes, damaged), name="a.parquet")
    assert all(len(file.rows) == len(CLAIMS) for file in found if not file.error)
    assert 50 < sum(bool(file.error) for file in found) < 250
