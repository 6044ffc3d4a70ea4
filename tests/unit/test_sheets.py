"""Pharmacy lists, however they are saved."""

import random

import pytest

from hippo.errors import SourceError
from hippo.sources.rules import contract_1, current_rules
from tests.support import reading
from tests.support.reading import parquet, read_many, with_xml, workbook

CLEAN = "npi,chain\n0123456789,Café\n1234567893,Elm & Oak\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
PHARMACIES = [("0123456789", "Café"), ("1234567893", "Elm & Oak")]
NPI = "1111111111"


@pytest.fixture(params=[contract_1, current_rules])
def read(request):
    def by_row(content, name="list.csv"):
        found = reading.read(content, "pharmacies", name, request.param())
        return {row["position"]: (row["npi"], row["chain"]) for row in found.rows}

    return by_row


FORMS = {
    "order and case": "CHAIN,Id\nCafé,0123456789\nElm & Oak,1234567893",
    "spaces": ' npi , chain\n "0123456789" ,Café\xa0\n1234567893\u200b, "Elm & Oak" \n',
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "empty rows": CLEAN.replace("\n", "\n\n , \n,,,\n"),
    "title": 'Our "network", as of May\n\n' + CLEAN.replace(",", ";"),
    "trailing separators": "npi,chain\n0123456789,Café,,\n1234567893,Elm & Oak,\n",
    "extra columns": 'id,"Street\nand town",npi,chain,\n1,"a, b\nc",0123456789,Café,note\n2,,1234567893,Elm & Oak',
    "two files joined": "npi,chain\n0123456789,Café\n\ufeffchain,npi\nElm & Oak,1234567893\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_text_file_does_not_matter(read, form):
    assert list(read(FORMS[form]).values()) == PHARMACIES


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    assert list(read(f'sep=,\nTitle\nnpi,chain,note\n{NPI},a,"two\nlines"\n\n{NPI},b\n')) == [3, 5]
    assert list(read(workbook(List=[[], ["Title"], ROWS[0], [], ROWS[1]]), "list.xlsx")) == [5]


def test_quoted_text_is_kept_and_an_incomplete_row_is_refused(read):
    assert read(f'npi,chain,note\n{NPI},"Smith, ""Jr"" , Co"\n') == {2: (NPI, 'Smith, "Jr" , Co')}
    for row, missing in ((NPI, "chain"), (",,closed", "npi")):
        with pytest.raises(SourceError, match=f"row 3: there is no {missing}"):
            read(f"npi,chain,note\n{NPI},a\n{row}\n{NPI},b\n")


def test_contract_2_reads_parquet_and_joined_files_with_quoted_headers():
    joined = '\ufeff"npi","chain"\n"0123456789","Café"\n\ufeff"npi","chain"\n"1234567893","Elm & Oak"\n'
    columns = parquet(dict(zip(("NPI", "Chain"), zip(*PHARMACIES, strict=True), strict=True)))
    for content, name in ((joined, "a.csv"), (columns, "a.parquet")):
        assert reading.read(content, "pharmacies", name).values("npi", "chain") == PHARMACIES


def test_a_workbook_gives_what_it_shows(read):
    def pad(book):
        book["List"]["B3"].number_format = "0000000000"

    rows = [["Network"], [None, " NPI", "Chain"], [None, 123456789, "Café_x000D_"], [None, 1234567893.0, "Elm & Oak"]]
    assert list(read(workbook(pad, Notes=[["Read me"]], List=rows, Blank=[ROWS[0]]), "a.XLSX").values()) == PHARMACIES


def test_a_failed_formula_is_no_chain(read):
    with pytest.raises(SourceError, match="row 2: there is no chain"):
        read(workbook(List=[ROWS[0], [1234567893, "#N/A"]]), "a.xlsx")


def test_a_workbook_that_understates_its_size_loses_no_row(read):
    assert list(read(with_xml(workbook(List=ROWS), b"A1:B3", b"A1:B2"), "a.xlsx").values()) == PHARMACIES


REFUSED_TEXT = {
    "split name": (CLEAN + "1111111111,Secret, Jones\n", "row 4: it has more cells"),
    "split into a spare column": ("npi,chain,note\n1111111111,Secret, Jones,\n", "row 2: it has more cells"),
    "unclosed quote": (CLEAN + '1111111111,"Secret\n2222222222,b\n', "row 4: a quote"),
    "quote closed rows later": (CLEAN + '1111111111,"Secret\n2222222222,b"\n', "row 4: a quote"),
    "header sorted into the rows": ("1111111111,Secret\n" + CLEAN, "row 1: it looks like a pharmacy"),
    "no header": ("1111111111,Secret\n", "no header row.*npi and chain"),
    "empty": ("", "no header row"),
    "column twice": ("npi,chain,Chain\n", "row 1: 2 columns are named chain"),
    "windows-1252": (CLEAN.encode("cp1252"), "line 2: .*unknown encoding.*UTF-8"),
    "long line": (CLEAN + "," * 2**21, "line 4 is over"),
    "too many rows": (CLEAN + "\n" * 2**20, "over 1,048,576 rows"),
}


@pytest.mark.parametrize("case", REFUSED_TEXT)
def test_ambiguous_text_is_refused_by_place_and_without_its_content(read, case):
    content, message = REFUSED_TEXT[case]
    with pytest.raises(SourceError, match=f"^list.csv.*{message}") as refusal:
        read(content)
    assert "Secret" not in str(refusal.value)


REFUSED_WORKBOOKS = {
    "two lists": (lambda: workbook(May=ROWS, June=ROWS[:2]), "several sheets .'May', 'June'"),
    "continued without a header": (lambda: workbook(A=ROWS, B=ROWS[1:]), "sheet 'B', row 1: it looks like a pharmacy"),
    "no list": (lambda: workbook(Notes=[["Read me"]]), "no header row"),
    "old format": (lambda: b"\xd0\xcf\x11\xe0" + bytes(512), "old .xls workbook"),
    "cut off": (lambda: workbook(A=ROWS)[:-40], "damaged"),
    "bomb": (lambda: with_xml(workbook(A=ROWS), b"<sheetData>", b"<sheetData>" + b" " * 2**24), "unpacks to over"),
    "far row": (lambda: with_xml(workbook(A=ROWS), b'<row r="3"', b'<row r="2000000000"'), "over 1,048,576 rows"),
    "far columns": (lambda: workbook(A=[ROWS[0], *[{"XFD": 1}] * 700]), "over 10,000,000 cells"),
}


@pytest.mark.parametrize("case", REFUSED_WORKBOOKS)
def test_an_ambiguous_or_oversized_workbook_is_refused(read, case):
    content, message = REFUSED_WORKBOOKS[case]
    with pytest.raises(SourceError, match=f"^list.xlsx.*{message}"):
        read(content(), "list.xlsx")


def test_a_damaged_workbook_is_read_whole_or_refused():
    content, chance, damaged = workbook(List=ROWS), random.Random(1), []
    for _ in range(200):
        damaged.append(bytearray(content))
        damaged[-1][chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    found = read_many(map(bytes, damaged), "pharmacies", "list.xlsx")
    whole = [file.values("npi", "chain") for file in found if not file.error]
    assert whole == [PHARMACIES] * len(whole)
    assert 0 < len(whole) < len(found)  # damage to a part that is never read does no harm


def test_stray_punctuation_never_drops_a_row_unseen():
    chance = random.Random(2)

    def text():
        names = ["a" + "".join(chance.choices('ab ",;\t', k=chance.randrange(4))) for _ in range(4)]
        return "npi,chain,note\n" + "".join(
            f"{str(row) * 10},{name[chance.randrange(2) :]}\n" for row, name in enumerate(names)
        )

    found = [
        file.values("npi") for file in read_many([text() for _ in range(2000)], "pharmacies", "a.csv") if not file.error
    ]
    assert found and all(npis == [(str(row) * 10,) for row in range(4)] for npis in found)
