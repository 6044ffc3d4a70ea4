"""A partner's workbooks, as spreadsheets and libraries write them."""

import io
import re
import zipfile
from datetime import date, datetime, time

import pytest
from openpyxl.styles import Border, Side
from openpyxl.utils.datetime import MAC_EPOCH

from hippo.errors import SourceError
from hippo.sources.readers import old_workbook
from tests.support.ledger import NDC
from tests.support.partner_files import HEADER, ROWS, TOTAL, rules, table, total
from tests.support.reading import contract_2, read, with_xml, workbook, zipped

FORMULAS = workbook(A=table(COST=["=1+1", "=2+2", "=3-3"]))
HYPHENATED = table(NDC=["0002-3234-01"] * 3, NPI=["x"] * 3)


def rewritten(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return zipped({name: change(package.read(name).decode()) for name in package.namelist()})


def with_results(*results):
    results = iter(results)
    return rewritten(FORMULAS, lambda xml: re.sub(r"</f><v ?(/>|></v>)", lambda _: f"</f><v>{next(results)}</v>", xml))


def formatted(code, ndc):
    def edit(book):
        for cell in book["A"]["C"][1:]:
            cell.number_format = code

    return workbook(edit, A=table(NDC=[ndc] * 3))


def merged(cells, rows):
    return workbook(lambda book: book["A"].merge_cells(cells), A=rows)


REFUSED = {
    "no results": (FORMULAS, "", "row 2: the formulas in column COST were never calculated"),
    "zeros for results": (with_results(0, 0, 0), "", "row 2: the formulas in column COST were never calculated"),
    "nothing but formulas": (workbook(A=[HEADER, ["=B!A1"] * 6]), "", "never calculated"),
    "a continuation": (workbook(A=HYPHENATED[:2], B=HYPHENATED[2:]), "", "rows without its header on 'B'"),
    "a continuation of the named sheet": (
        workbook(A=table()[:2], B=[["Continued"], *ROWS[1:]]),
        "sheet: A",
        "seems to continue",
    ),
    "totals": (workbook(A=table(), Totals=[["Store", "Sum"], [ROWS[0][1], 149.75]]), "", "set sheet: A"),
    "merged records": (merged("F2:F3", table()), "", "merged cells F2:F3 .* column COST"),
    "a merged header": (merged("A1:A2", [[*HEADER[:4], "Fill"], [None] * 4 + HEADER[4:], *ROWS]), "", "merged cells"),
    "endless row": (with_xml(workbook(A=table()), b"</row>", b"<c><v>1</v></c>" * 2**14 + b"</row>"), "", "damaged"),
    "entities": (with_xml(workbook(A=table()), b"<worksheet", b"<!DOCTYPE a []><worksheet"), "", "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_workbook_whose_cells_say_less_than_it_shows_is_refused(case):
    content, more, cause = REFUSED[case]
    with pytest.raises(SourceError, match=cause):
        read(content, name="a.xlsx", rules=rules(more))


def test_calculated_formulas_are_read():
    assert total(with_results(2, 4, 0)) == 6
    assert total(with_xml(with_results(0, 0, 0), b'fullCalcOnLoad="1"', b"")) == 0
    assert total(workbook(A=table(NOTE=["=1"] * 3))) == TOTAL
    assert total(with_results(0, 0, 0), under=contract_2(rules())) == 0


@pytest.mark.parametrize("row", [["Total", *[None] * 4, "=SUM(F2:F4)"], [None, *["=SUBTOTAL(109,F2:F4)"] * 5]])
def test_an_uncalculated_row_of_totals_costs_no_claim(row):
    rows = read(workbook(A=[*table(), row]), name="a.xlsx", rules=rules()).rows
    assert sum(row["price"] for row in rows if row["table"] == "claims") == TOTAL


def test_what_lies_around_the_table_does_not_matter():
    def frame(book):
        book["A"].merge_cells("A1:F2")
        for row in range(4, 700):
            book["A"][f"XFD{row}"].border = Border(top=Side("thin"))

    assert total(workbook(frame, A=[["Acme"], [], *table()], Notes=[["Sent 2024-03-05", 1]])) == TOTAL
    totals = workbook(A=table(), Totals=[["Store", 2021, 2022, 2023, 2024], [ROWS[0][1], 0, 0, 0, 149.75]])
    assert total(totals, under=rules("sheet: A")) == TOTAL


DIALECTS = {
    "usual": str,
    "strict": lambda xml: xml.replace(
        "schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"
    ).replace(
        "schemas.openxmlformats.org/officeDocument/2006/relationships",
        "purl.oclc.org/ooxml/officeDocument/relationships",
    ),
    "odd styles": lambda xml: re.sub("<fill><patternFill ?/></fill>", "<fill/>", xml),
    "prefixed": lambda xml: re.sub(r"<(/?)(?=[a-z])", r"<\1x:", xml).replace(" xmlns=", " xmlns:x="),
    "no references": lambda xml: re.sub(r' r="[A-Z]*\d+"', "", xml),
    "rich text": lambda xml: xml.replace("<t>COST</t>", "<r><t>CO</t></r><r><t>ST</t></r><rPh><t>x</t></rPh>"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_code_has_the_digits_that_its_format_shows_in_any_dialect(dialect):
    for code in ("00000000000", r"00000\-0000\-00", '0000"-"0000"-"00'):
        found = read(rewritten(formatted(code, int(NDC)), DIALECTS[dialect]), name="a.xlsx", rules=rules())
        assert found.values("ndc") == [(NDC,)] * 3


def test_a_table_in_column_b_has_its_trailer_there():
    rows = [["Acme"], *([None, *row] for row in [*table(COST=[12.5, 7.25, 130]), ["TRL", 3, 149.75]])]
    under = rules('decimal: ","\ntrailer: {starts_with: TRL, count_field: 2, amount_field: 3}')
    assert total(workbook(A=rows), under=under) == TOTAL


@pytest.mark.parametrize("most_cells_held", [0, 10**6], ids=["openpyxl", "calamine"])
@pytest.mark.parametrize("edit", [str, lambda book: setattr(book, "epoch", MAC_EPOCH)], ids=["1900", "1904"])
def test_cells_are_the_same_text_as_under_contract_2(monkeypatch, most_cells_held, edit):
    monkeypatch.setattr(old_workbook, "_MOST_CELLS_HELD", most_cells_held)
    cells = [1, 2.5, 1e15, 12345678901234567, True, date(2024, 3, 1), datetime(2024, 3, 1, 12, 0, 1, 5000), time(9)]
    cells += ["a_x000D_b", " 007 ", -1e-7, 0.1 + 0.2]
    content = workbook(edit, A=[[*HEADER, "X"], *([*ROWS[0], cell] for cell in cells)])
    now, before = (read(content, name="a", rules=it(rules("keep: {x: X}"))) for it in (lambda it: it, contract_2))
    assert now.values("line", "attributes") == before.values("line", "attributes")
    assert len(set(now.values("attributes"))) == len(cells)
