import csv
import io
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hippo import audit
from hippo.errors import ConfigError, FilesQuarantined
from hippo.report import write_report
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, claim, revert, uuid
from tests.support.pages import HOSTILE, Page

MINUS = "\N{MINUS SIGN}"


def words(ledger, revision=None):
    html = Path(write_report(ledger.settings, revision)).read_text()
    return " ".join(Page(re.sub("</(td|dt|dd)>", " ", html)).text.split())


def test_it_shows_the_figures_the_bridge_and_the_months_that_moved(ledger, hippo):
    ledger.deliver(PHARMACIES, [claim(1, price=1000.5), claim(2, price=200), claim(3, timestamp="2024-02-01")])
    first = words(ledger)
    later = [claim(4, price=50, timestamp="2024-04-02"), claim(3, price=11, timestamp="2024-02-01")]
    ledger.deliver(claims=later, reverts=[revert(9, 2)])

    assert hippo("report", "--json").json == {"report_path": str(ledger.settings.home / "output/reports/2.html")}
    text = words(ledger)
    assert "Net value 1,050.50 2 claims Gross value 1,250.50 3 claims in scope" in text
    assert "Reversal rate 33.33%" in text
    assert "fell by 160.00" in text
    bridge = rf"Revision 1 3 1,210.50 New claims \D+1 \+50.00 Reversals \D+1 {MINUS}200.00 Conflicts \D+1 {MINUS}10.00"
    assert re.search(bridge + " Revision 2 2 1,050.50", text)
    assert f"2024-02 0 0 \N{EN DASH} 0.00 0.00 0.00 {MINUS}10.00" in text
    assert f"2024-03 1 2 50.00% 1,200.50 200.00 1,000.50 {MINUS}200.00" in text
    assert words(ledger, revision=1) == first


def test_it_names_closed_months_and_the_files_and_pharmacies_behind_a_change(ledger):
    third = "2222222222"
    claims = [claim(1), claim(2, npi=OTHER_NPI, price=30), claim(3, npi=third)]
    ledger.deliver(f"{PHARMACIES}{third},old\n", claims)
    audit.close(ledger.settings, "2024-03", HOSTILE)
    assert "A month was closed" in words(ledger)
    files = {"<b>late.json": [claim(4, price=4)], "cut.json": "[{"}
    with pytest.raises(FilesQuarantined):
        ledger.deliver(f"npi,chain\n{NPI},saint\n{third},new\n", files, quarantine=True, accept_anomalies=True)

    text = words(ledger)
    assert re.search(rf"pharmacies\.csv {MINUS}1 {MINUS}30.00 \S+<b>late\.json \+1 \+4.00", text)
    assert f"{OTHER_NPI} health, left the list {MINUS}1 {MINUS}30.00 {NPI} saint +1 +4.00" in text
    assert f"{third} new, moved from old 0 0.00" in text
    assert f"2024-03 50.00 {MINUS}26.00 24.00 Revision 2" in text
    assert re.search(r"quarantined files, .*\(1\): \S+cut\.json", text)
    assert HOSTILE in text


def test_a_closed_month_has_all_its_causes_and_a_quarantine_is_named_until_it_ends(ledger):
    ledger.deliver(PHARMACIES, [claim(1, price=397.91), claim(2, price=1000), claim(3, npi="9999999999")])
    audit.close(ledger.settings, "2024-03", "signed off")
    with pytest.raises(FilesQuarantined):
        ledger.deliver(claims={"late.json": [claim(4, price=700)], "cut.json": "[{"}, into="drop", quarantine=True)
    ledger.deliver(reverts=[revert(9, 1)])

    text = words(ledger)
    assert re.search(rf"Since the close.* Late claims \D+1 \+700.00 Reversals \D+1 {MINUS}397.91", text)
    assert "Received 1,710.00 Billed 1,710.00 less out of scope 1 row 10.00 Net 1,700.00" in text
    assert "US dollars" in text and "cut.json" in text and "cut.json" not in words(ledger, revision=2)
    audit.withdraw(ledger.settings, "cut.json", "the partner will send it again")
    assert "in quarantine" not in words(ledger)


def test_outliers_are_those_beyond_the_factor_with_the_money_at_stake(ledger):
    prices = {f"{place:010}": price for place, price in enumerate([10, 10, 10, 10, 10, 20, 5, 70, 1, 0])}
    pharmacies = "npi,chain\n" + "".join(f"{npi},c\n" for npi in prices)
    ledger.deliver(pharmacies, [claim(int(npi), npi=npi, price=price) for npi, price in prices.items()])
    text = words(ledger)
    assert "1 monthly price, in all 60.00 above" in text
    assert "0000000007 c 1 35.0000 5.0000 7.000 +60.00" in text
    assert "1 monthly price, in all 9.00 below" in text


def test_it_words_every_finding(ledger):
    claims = [claim(1, price=0.30000000000000004, note=1), claim(2), claim(2, price=1), claim(3, quantity=0)]
    reverts = [revert(10 + target, target) for target in range(1, 6)] + [revert(20, 1, timestamp="2020-01-01")]
    ledger.deliver(PHARMACIES, [*claims, claim(4, npi="9999999999")], reverts)
    needs_no_remark = "finding IN ('files', 'valid_records', 'invalid_ids') OR detail = 'in_scope'"
    findings = ledger.rows(f"SELECT count FROM quality.summary WHERE NOT ({needs_no_remark})")
    html = Path(write_report(ledger.settings, None)).read_text()
    assert html.count('<td class="unbroken"') == len(findings) == 11


def test_a_ledger_without_claims_has_a_report_and_one_without_revisions_says_so(ledger):
    with pytest.raises(ConfigError, match="no revision yet"):
        write_report(ledger.settings, None)
    ledger.deliver(PHARMACIES)
    assert "Net value 0.00 0 claims" in words(ledger)


def test_it_goes_to_the_output_store(ledger, s3_url):
    ledger.deliver(PHARMACIES, [claim(1)])
    settings = ledger.settings.model_copy(update={"output_url": s3_url})
    assert write_report(settings, None) == f"{s3_url}/reports/1.html"
    assert b"Pharmacy claims, revision 1" in settings.output_store().read("reports/1.html")


@pytest.fixture
def hostile_report(ledger):
    pharmacies = io.StringIO()
    csv.writer(pharmacies).writerows([("npi", "chain"), (NPI, HOSTILE)])
    ledger.deliver(pharmacies.getvalue(), [claim(1), claim(1, price=5)])
    audit.resolve(ledger.settings.model_copy(update={"actor": HOSTILE}), uuid(1), 1, HOSTILE)
    return Path(write_report(ledger.settings, None))


def test_a_hostile_chain_actor_and_reason_stay_text(hostile_report):
    page = Page(hostile_report.read_text())
    assert page.text.count(HOSTILE) == 4  # the chain also names the pharmacy behind the change
    assert page.active_content == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_a_browser_loads_nothing_even_if_markup_slipped_in(hostile_report, tmp_path):
    requested = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(hostile_report.read_bytes() + b'<img src="/image"><script src="/script"></script>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
        options = ["--headless", "--disable-gpu", *quiet, *["--no-sandbox"] * (os.geteuid() == 0)]
        page = [f"--user-data-dir={tmp_path}/browser", "--dump-dom", f"http://127.0.0.1:{server.server_port}/"]
        shown = subprocess.run(["chromium", *options, *page], capture_output=True, text=True, timeout=120).stdout
        server.shutdown()
    assert HOSTILE in Page(shown).text
    assert requested == ["/"]
