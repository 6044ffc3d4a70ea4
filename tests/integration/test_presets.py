"""Presets and drafted choices, through to the ledger's totals."""

from decimal import Decimal

import pytest

from hippo import audit
from hippo.errors import PublicationHeld
from hippo.feeds.draft import draft_feed
from tests.support.drafts import candidates, choose
from tests.support.ledger import NDC, NPI, PHARMACIES, write


@pytest.fixture
def net_value(ledger):
    def run(definition, files):
        for name, content in files.items():
            write(ledger.folder / "incoming" / name, content)
        path = write(ledger.folder / "feed.yaml", definition)
        result = ledger.deliver(PHARMACIES, into="lists", feeds=[str(path)])
        assert (result["invalid_records"], result["conflicted_ids"]) == (0, 0)
        return Decimal(result["non_reversed_value"])

    return run


def events(*rows):
    header = "PDE_ID|CLM_GRP_ID|FINAL_ACTION|ADJSTMT_DLTN_CD|TOT_RX_CST_AMT|SRVC_PRVDR_ID"
    header += "|PROD_SRVC_ID|QTY_DSPNSD_NUM|SRVC_DT"
    return "\n".join([header, *(f"{row}|{NPI}|{NDC}|30|01-Mar-2024" for row in rows), ""])


def test_a_part_d_event_counts_in_its_final_version(net_value):
    feed = "name: cms\nfiles: incoming\npreset: cms-pde\n"
    first = events("9|1|F| |100", "11|2|F| |20", "12|3|N| |7000", "13|3|F|A|3", "-20|4|F| |8000", "-3|4|F|R|0.5")
    assert net_value(feed, {"1.txt": first}) == Decimal("123.5")
    later = events("9|1|N| |100", "14|1|F|A|400", "15|2|F|D|0", "16|5|N| |9000")
    assert net_value(feed, {"2.txt": later}) == Decimal("403.5")


def table(*rows):
    header = "claim_id,allowed_amount,claim_line_number,data_source,dispensing_provider_npi"
    header += ",ndc_code,quantity,dispensing_date"
    return "\n".join([header, *(f"{row},1,acme,{NPI},{NDC},30,2024-03-01" for row in rows), ""])


TUVA = "name: tuva\nfiles: incoming\npreset: tuva\n"


def test_a_tuva_export_replaces_the_one_before(net_value):
    assert net_value(TUVA, {"claims_2024-04.csv": table("A,100", "B,20", "C,3")}) == 123
    assert net_value(TUVA, {"claims_2024-05.csv": table("A,400", "C,3")}) == 403


def test_the_parts_of_one_tuva_export_all_count(net_value):
    names = ["part-00000-x.csv", "part-00001-x.csv", "data_0_0_0.csv", "claims-000000000001.csv"]
    assert net_value(TUVA, {name: table(f"{name},{10**power}") for power, name in enumerate(names)}) == 1111


@pytest.mark.parametrize("name", ["part-00000-y.csv", "claims_2024-05.csv"])
def test_a_tuva_export_after_one_in_parts_is_held_until_those_are_withdrawn(net_value, settings, name):
    assert net_value(TUVA, {"part-00000-x.csv": table("A,100", "B,20"), "part-00001-x.csv": table("C,3")}) == 123
    with pytest.raises(PublicationHeld, match="withdraw those first"):
        net_value(TUVA, {name: table("A,100", "C,3")})
    for part in ("part-00000-x.csv", "part-00001-x.csv"):
        audit.withdraw(settings, part, "restated")
    assert net_value(TUVA, {}) == 103


@pytest.mark.parametrize(
    ("columns", "rows", "key"),
    [
        ("SEQ_NBR", ["A,90.00,9", "A,60.00,10", "B,10.00,1"], "versions"),
        ("REVERSAL_IND", ["A,70.00,N", "B,9.00,N", "B,9.00,Y"], "status"),
        (
            "TRANS_CODE,RESPONSE",
            ["A,70.00,B1,P", "B,9.00,B1,P", "B,9.00,B2,A", "A,70.00,B2,R", "C,5.00,B1,R"],
            "status",
        ),
    ],
    ids=["sequence", "flag", "NCPDP"],
)
def test_a_drafts_first_candidate_publishes_the_total_beside_it(net_value, ledger, columns, rows, key):
    lines = [f"CLAIM_NBR,PRICE,{columns},NPI,NDC,QTY,DOS", *(f"{row},{NPI},{NDC},30,2024-03-01" for row in rows), ""]
    draft = draft_feed(write(ledger.folder / "incoming/a.csv", "\n".join(lines)))
    assert net_value(choose(draft, key), {}) == 70
    assert candidates(draft, key)[0][1].startswith("70.00")
