"""Every rate and margin against plain Python's, however the files come and go."""

import csv
import io
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import openpyxl
import pytest

from hippo import audit
from hippo.errors import SourceError
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, UNKNOWN_NPI, Ledger, claim, revert
from tests.support.nadac import Rate, generic_rate_on, margin_of, price_list, rate
from tests.support.seeds import seeds

CMS = Path(__file__).parents[4] / "shared" / "data" / "nadac"
needs_cms_files = pytest.mark.skipif(not CMS.is_dir(), reason="CMS's files are not in ../shared/data/nadac")
CHAINS = {NPI: "saint", OTHER_NPI: "health"}


def by_ndc(rates):
    grouped = defaultdict(list)
    for it in rates:
        grouped[it.ndc].append(it)
    return grouped


def assert_margins(ledger, claims, rates, revision=None):
    rows, sums = by_ndc(rates), defaultdict(list)
    expected = {}
    for it in claims:
        margin, day = margin_of(it, rows[it["ndc"]]), date.fromisoformat(it["timestamp"][:10])
        expected[it["id"]] = (*margin, generic_rate_on(day, rows[it["ndc"]]))
        sums[day.replace(day=1), it["ndc"], CHAINS[it["npi"]]].append(margin[2:] if margin[0] == "ok" else None)
    columns = "nadac_status, nadac_per_unit, nadac_cost, margin, generic_per_unit"
    query = f"SELECT id::text, {columns} FROM analytics.claim_margins"
    assert {row[0]: row[1:] for row in ledger.rows(query, revision, "reader")} == expected

    def totals(margins):
        matched = list(filter(None, margins))
        return len(margins), len(matched), *(map(sum, zip(*matched, strict=True)) if matched else (None, None))

    query = "SELECT month, ndc, chain, claim_count, matched_count, nadac_cost, margin FROM analytics.nadac_margins"
    found = {row[:3]: row[3:] for row in ledger.rows(query, revision, "reader")}
    assert found == {key: totals(margins) for key, margins in sums.items()}

    latest = [
        min(its, key=lambda it: (date.max - it.as_of, date.max - it.effective, it.description))
        for its in by_ndc(rates).values()
    ]
    drugs = ledger.rows("SELECT ndc, description FROM analytics.drugs", revision, "reader")
    assert sorted(drugs) == sorted((it.ndc, it.description) for it in latest)


def claims_on(random, days_by_ndc):
    places = [(ndc, day) for ndc, days in days_by_ndc.items() for day in sorted(days)]
    return [
        claim(
            number,
            ndc=ndc,
            npi=random.choice(list(CHAINS)),
            price=random.randrange(10_000) / 100,
            quantity=random.choice([0.25, 0.333333, 7.5, 30]),
            timestamp=f"{day}T{random.choice(['00:00:00', '23:59:59'])}",
        )
        for number, (ndc, day) in enumerate(places, start=1)
    ]


def random_file(random, ndcs, days):
    def row():
        as_of = random.choice(days[10:-10:5])
        generic = (Decimal(random.randint(1, 3)), random.choice([None, *days[::20]])) if random.random() < 0.3 else ()
        effective = as_of - timedelta(random.choice([-8, -6, 0, 0, 5, 10, 15, 40]))
        per_unit = Decimal(random.choice(["0.00001", "0.12345", "2.5"]))
        return Rate(effective, as_of, per_unit, random.choice(ndcs), random.choice("AB"), "B", *generic)

    return [row() for _ in range(random.randint(1, 12))]


@pytest.mark.parametrize("seed", seeds(3))
def test_a_random_history_gives_pythons_margins_at_every_revision(ledger, seed, monkeypatch):
    monkeypatch.setattr("hippo.prices.records._ROWS_AT_ONCE", 10)
    random, ndcs = Random(seed), [f"{number:011}" for number in range(5)]
    days = [date(2024, 1, 1) + timedelta(day) for day in range(100)]
    claims = claims_on(random, dict.fromkeys(ndcs, days))
    ledger.deliver(PHARMACIES, [*claims, claim(9000), claim(9001, npi=UNKNOWN_NPI)], [revert(9002, 9000)])
    files, withdrawn, history = {}, set(), [[]]
    for step in range(10):
        if step % 3 == 2:
            name = random.choice(sorted(withdrawn if step == 8 else files.keys() - withdrawn))
            audit.withdraw(ledger.settings, name, "a test", undo=name in withdrawn)
            withdrawn ^= {name}
        else:
            new = {f"{step}-{part}.csv": random_file(random, ndcs[1:], days) for part in range(random.randint(1, 2))}
            ledger.deliver(nadac={name: price_list(*rates) for name, rates in new.items()}, export=True)
            files |= new
        history.append([it for name in files.keys() - withdrawn for it in files[name]])

    for revision, rates in enumerate(history, start=1):
        assert_margins(ledger, claims, rates, revision)
    assert audit.verify(ledger.settings)["problems"] == []  # also computes each export afresh


def test_a_backdated_release_wins_and_no_rate_outlives_its_files(ledger):
    days = ["02-29", "03-01", "03-04", "03-05", "03-19", "03-20"]
    claims = [claim(number, timestamp=f"2024-{day}") for number, day in enumerate(days)]
    ledger.deliver(
        PHARMACIES, [*claims, claim(9, ndc="99999999999")], nadac=price_list(rate("2024-03-01", "2024-03-06", 1))
    )
    ledger.deliver(nadac=price_list(rate("2024-03-05", "2024-03-13", 2)))
    query = "SELECT coalesce(nadac_per_unit::integer::text, nadac_status) FROM analytics.claim_margins ORDER BY id"
    none = "no_rate_for_date"

    assert [row[0] for row in ledger.rows(query, 1)] == [none, "1", "1", "1", none, none, "not_listed"]
    assert [row[0] for row in ledger.rows(query, 2)] == [none, "1", "1", "2", "2", none, "not_listed"]
    shares = "SELECT matched_claim_share, matched_value_share FROM analytics.nadac_margins ORDER BY month, ndc"
    assert ledger.rows(shares) == [(0, 0), (Decimal("0.8"), Decimal("0.8")), (0, 0)]


def test_a_rebuild_restores_the_margins(ledger, new_settings):
    rates = [rate("2024-03-01", "2024-03-06", 1), rate("2024-03-01", "2024-03-13", 2)]
    ledger.deliver(PHARMACIES, [claim(1)], nadac={"a.csv": price_list(rates[0]), "b.csv": price_list(rates[1])})
    audit.withdraw(ledger.settings, "b.csv", "a test")
    restored = Ledger(new_settings(home=ledger.settings.home), ledger.folder)

    audit.rebuild(restored.settings)

    assert_margins(restored, [claim(1)], rates, revision=1)
    assert_margins(restored, [claim(1)], rates[:1], revision=2)


def test_verify_names_a_changed_rate_and_a_damaged_file(ledger):
    ledger.deliver(PHARMACIES, [claim(1)], nadac=price_list(rate("2024-03-01", "2024-03-06", 1)))
    ((sha256,),) = ledger.rows("SELECT sha256 FROM files WHERE kind = 'nadac'")
    ledger.settings.retained_store().write(f"files/{sha256}", b"other bytes")
    ledger.rows("UPDATE ledger.nadac_rates SET per_unit = 2", role="owner")

    damaged, changed = audit.verify(ledger.settings)["problems"]

    assert "nadac.csv) has changed" in damaged
    assert changed.startswith(f"ledger.nadac_rates: the row with ndc {NDC}")


def cms_rates():
    """By the csv module and openpyxl, neither of which Hippo's own path through these files relies on."""

    def day(text):
        return datetime.strptime(text, "%m/%d/%Y").date() if text else None

    rows = list(csv.reader(io.StringIO((CMS / "nadac-2026-04.csv").read_text())))[1:]
    april = [
        Rate(day(r[3]), day(r[11]), Decimal(r[2]), r[1], r[0], r[8], r[9] and Decimal(r[9]), day(r[10]))
        for line, r in enumerate(rows, start=2)
        if line not in (3, 28, 36)
    ]
    sheet = openpyxl.load_workbook(CMS / "nadac-weekly-2026-05-06.xlsx", read_only=True).active
    week = [
        Rate(
            r[3].date(),
            date(2026, 5, 6),
            Decimal(str(r[2])),
            r[1],
            r[0].strip(),
            r[8],
            r[9] and Decimal(str(r[9])),
            r[10] and r[10].date(),
        )
        for r in sheet.iter_rows(values_only=True)
        if str(r[1]).isdigit()
    ]
    return april, week


@needs_cms_files
@pytest.mark.slow
def test_cms_files_load_in_either_order_with_their_damaged_rows_reported(new_settings, tmp_path):
    april, week = cms_rates()
    assert (len(april), len(week)) == (32_996, 30_220)
    random, rows = Random(1), by_ndc(april + week)
    chosen = random.sample(sorted(rows), 1200) + [it.ndc for it in april[:40]]
    backdated = [Rate(date(2026, 4, 1), date(2026, 5, 13), Decimal("1.23456"), ndc) for ndc in chosen[:100]]
    edges = {
        ndc: {
            day + timedelta(shift)
            for it in rows[ndc]
            for day, shift in ((it.effective, -1), (it.effective, 0), (it.as_of, 6), (it.as_of, 7))
        }
        for ndc in chosen
    }
    claims = claims_on(random, edges | {"99999999999": [date(2026, 5, 1)]})
    (tmp_path / "backdated.csv").write_text(price_list(*backdated))
    files = [CMS / "nadac-2026-04.csv", CMS / "nadac-weekly-2026-05-06.xlsx", tmp_path / "backdated.csv"]

    for order in (files, files[::-1]):
        ledger = Ledger(new_settings(), tmp_path / "input")
        notes = [note for file in order for note in ledger.deliver(nadac_dirs=[str(file)])["notes"]]
        assert ledger.deliver(PHARMACIES, claims)["invalid_records"] == 0

        assert_margins(ledger, claims, april + week + backdated)
        issues = ledger.rows("SELECT line, field FROM quality.record_issues ORDER BY line")
        assert issues == [(3, "as_of_date"), (28, "ndc"), (36, "ndc")]
        assert sum("NADAC rows rejected: 3." in note and "line 28, ndc (invalid_ndc)" in note for note in notes) == 1


@needs_cms_files
def test_the_comparison_is_refused_by_name(ledger):
    with pytest.raises(SourceError, match=r"comparison-2021\.csv is CMS's NADAC Comparison"):
        ledger.deliver(nadac_dirs=[str(CMS / "comparison-2021.csv")])
