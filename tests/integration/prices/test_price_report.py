"""The report's sections on prices."""

import re
from pathlib import Path

from hippo.report import write_report
from tests.support.ledger import NDC, OTHER_NPI, PHARMACIES, claim
from tests.support.nadac import price_list, rate
from tests.support.pages import HOSTILE, Page

MINUS = "\N{MINUS SIGN}"


def page(ledger, revision=None):
    return Page(re.sub("</(td|dt|dd)>", " ", Path(write_report(ledger.settings, revision)).read_text()))


def words(ledger, revision=None):
    return " ".join(page(ledger, revision).text.split())


def test_it_shows_margins_with_their_coverage_and_what_moved_spend(ledger):
    claims = [
        claim(1, timestamp="2024-02-10", price=8),
        claim(2, price=15),
        claim(3, npi=OTHER_NPI, price=4),
        claim(4, ndc="9" * 11, price=73, timestamp="2024-03-31"),
        claim(5, timestamp="2024-04-02"),
    ]
    ledger.deliver(PHARMACIES, claims)
    ledger.deliver(nadac=price_list(rate("2024-03-01", "2024-03-06", 5)))

    text = words(ledger)
    assert "claims from 2024-03-01 to 2024-03-31" in text
    assert f"saint 15.00 10.00 +5.00 50.0% +5.00 50.0% 17.0% health 4.00 10.00 {MINUS}6.00" in text
    assert f"All chains 19.00 20.00 {MINUS}1.00 {MINUS}5.0% {MINUS}0.50 66.7% 20.7%" in text
    assert f"A DRUG {NDC} health 1 2.0000 5.0000 EA {MINUS}60.0% {MINUS}6.00 100.0% 100.0%" in text
    assert "92.00 in March 2024, against 8.00 in February 2024: +84.00" in text
    assert "All drugs +84.00 +8.00 \N{EN DASH} +3.00 +73.00" in text
    assert "NADAC" not in words(ledger, revision=1)


def test_it_says_when_the_rates_are_for_other_days(ledger):
    ledger.deliver(PHARMACIES, [claim(1)], nadac=price_list(rate("2026-04-22", "2026-05-06", 5)))
    assert "None of the latest claims has a rate. The rates loaded reach from 2026-04-22 to 2026-05-12." in words(
        ledger
    )


def test_a_hostile_name_stays_text_also_among_the_peer_outliers(ledger):
    prices = {f"{place:010}": price for place, price in enumerate([10, 10, 10, 10, 70])}
    claims = [claim(int(npi), npi=npi, price=price) for npi, price in prices.items()]
    nadac = price_list(rate("2024-03-01", "2024-03-06", 1, description=HOSTILE))
    ledger.deliver("npi,chain\n" + "".join(f"{npi},c\n" for npi in prices), claims, nadac=nadac)

    shown = page(ledger)

    assert (shown.text.count(HOSTILE), shown.active_content) == (2, [])
