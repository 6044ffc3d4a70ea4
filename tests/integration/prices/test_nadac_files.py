"""NADAC's files as CMS and people save them, and what they do and don't change in a ledger."""

import io
import json
from datetime import date

import openpyxl
import pytest

from hippo import audit, pipeline
from hippo.errors import DataError, SourceError
from hippo.request import RunRequest
from hippo.sample import write_sample
from tests.support.lake import files_computed
from tests.support.ledger import NDC, PHARMACIES, claim
from tests.support.nadac import HEADER, price_list, rate

PLAIN = price_list(rate("2024-03-01", "2024-03-06", "1.5"))
ROW = PLAIN.removeprefix(HEADER)
TITLE = "Weekly NADAC Reference File as of 03/06/2024"
WITHOUT_AS_OF = PLAIN.replace(",As of Date", "").replace(",03/06/2024", "")


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    header = [heading.replace(" ", "\n") for heading in HEADER.split(",")[:-1]]
    for row in (["CMS"], [TITLE], header, ["A DRUG", NDC, 1.5, date(2024, 3, 1), "EA", "C/I", "N", "1", "G"]):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def test_every_form_of_a_file_gives_the_same_row(ledger):
    forms = {
        "plain.csv": PLAIN,
        "underscores.csv": HEADER.replace(" ", "_") + ROW,
        "api.csv": HEADER.replace(" ", "_").lower() + ROW.replace("03/01/2024", "2024-03-01T00:00:00"),
        "excel.csv": "\ufeff" + PLAIN.replace("03/01/2024", "3/1/2024").replace(",1.5,", ",$1.50,"),
        "titled.csv": f"CMS\n{TITLE}\n{WITHOUT_AS_OF}",
        "weekly.xlsx": workbook(),
    }
    result = ledger.deliver(nadac=forms)

    assert (result["quality"], result["notes"]) == ([], ["NADAC rows loaded: 6."])
    assert ledger.rows("SELECT as_of_dates FROM nadac_records") == [([date(2024, 3, 6)] * 6,)]
    assert ledger.rows("TABLE analytics.drugs") == [(NDC, "A DRUG", "EA", "G", False, False)]


def test_a_file_that_is_no_price_list_is_refused_with_the_cause(ledger):
    files = {
        "CMS's NADAC Comparison": "NDC,Old NADAC Per Unit,New NADAC Per Unit,Effective Date\n",
        "no column NADAC Per Unit": PLAIN.replace(",NADAC Per Unit", ",ACA FUL"),
        "no As of Date": WITHOUT_AS_OF,
        r"no valid row.*effective_date \(invalid_timestamp\)": PLAIN.replace("03/01/2024", "03/01/24"),
        "several weeks": f"{TITLE}{',' * 10}\n{WITHOUT_AS_OF}" * 2,
    }
    for cause, content in files.items():
        with pytest.raises(SourceError, match=rf"nadac\.csv .*{cause}"):
            ledger.deliver(nadac=content)


def test_bad_rows_are_reported_and_touch_no_figure_hold_or_check_of_the_claims(ledger, hippo):
    bad = ROW.replace(NDC, "2323401") * 150 + ROW.replace(",1.5,", ",free,") + ROW.replace("G,,", "B,-1,")
    result = ledger.deliver(PHARMACIES, [claim(1)], nadac=PLAIN + bad, export=True)

    assert (result["invalid_records"], result["changes"]["rejected_records"]) == (0, 0)
    assert {(row["kind"], row["detail"]): row["count"] for row in result["quality"]} == {
        ("nadac", "invalid_ndc: ndc"): 150,
        ("nadac", "not_a_number: per_unit"): 1,
        ("nadac", "out_of_range: generic_per_unit"): 1,
    }
    assert "rejected: 152" in result["notes"][1]
    assert ledger.rows("SELECT margin FROM analytics.claim_margins") == [(7,)]
    assert "invalid_share" not in hippo("qa", "claims", "--direct", "--json").stdout


def test_prices_may_come_before_the_pharmacies_but_claims_may_not(ledger):
    assert ledger.deliver(nadac=PLAIN)["revision"] == 1
    with pytest.raises(DataError, match="empty pharmacy list"):
        ledger.deliver(claims=[claim(1)])
    assert ledger.deliver(nadac=PLAIN)["new_revision"] is False


def test_the_files_stage_with_the_pharmacies(ledger):
    pipeline.freeze_manifest(ledger.settings, "run", ledger.request(PHARMACIES, nadac=PLAIN))
    assert pipeline.stage_source(ledger.settings, "run", "pharmacies") == 3


def test_a_replaced_file_takes_its_rates_with_it(ledger):
    ledger.deliver(PHARMACIES, [claim(1)], nadac=PLAIN, into="same")
    ledger.deliver(nadac=PLAIN.replace(",1.5,", ",2,"), into="same", replace=["nadac.csv"])
    assert ledger.rows("SELECT nadac_per_unit FROM analytics.claim_margins") == [(2,)]


@pytest.mark.slow
def test_an_export_has_margins_only_with_nadac_and_computes_just_the_months_that_changed(ledger):
    claims = [claim(month, timestamp=f"2024-0{month}-02") for month in (1, 2, 3, 4)]
    ledger.deliver(PHARMACIES.replace("saint", "=saint"), claims, export=True)
    ledger.deliver(nadac=price_list(rate("2024-01-01", "2024-03-20", 1)), export=True)
    with files_computed() as computed:
        ledger.deliver(nadac=price_list(rate("2024-01-01", "2024-03-27", 1)), export=True)
    assert computed == {("nadac_margins", "2024-03"), ("nadac_margins", "2024-04")}

    before, after = ledger.exported(1), ledger.exported(3)
    assert sorted(before) == ["manifest.json", "ndc_pricing.csv", "pharmacy_daily.csv", "quality.json"]
    assert all(after[name] == before[name] for name in ("ndc_pricing.csv", "pharmacy_daily.csv"))
    april = f"2024-04-01,{NDC},'=saint,1,10.000000"
    assert ledger.exported(2)["nadac_margins.csv"].decode().endswith(f"{april},0,,,,,0.000000000,0.000000000\n")
    assert (
        after["nadac_margins.csv"]
        .decode()
        .endswith(f"{april},1,2.000000,10.000000,2.000000,8.000000,1.000000000,1.000000000\n")
    )
    audit.metrics(ledger.settings, 3, parquet=True)
    assert json.loads(ledger.exported(3)["manifest.json"])["files"]["nadac_margins.parquet"]["rows"] == 4


@pytest.mark.slow
def test_a_ledger_with_the_sample_of_0_2_0_takes_the_price_list_without_a_hold(ledger, tmp_path):
    write_sample(tmp_path)
    folders = {"pharmacy_dirs": "pharmacies", "claim_dirs": "claims", "revert_dirs": "reverts"}
    ledger.deliver(**{option: [str(tmp_path / name)] for option, name in folders.items()})

    summary = pipeline.run_direct(ledger.settings, RunRequest(sample=True, export=False))

    assert (summary.revision, summary.changes["admitted_files"]) == (2, 1)
    assert len(ledger.rows("SELECT DISTINCT nadac_status FROM analytics.claim_margins")) == 3
    assert ledger.rows("SELECT bool_and(description LIKE '%(SYNTHETIC)') FROM analytics.drugs") == [(True,)]
