"""The four questions about prices, and the command that asks them."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest
from psycopg import sql

from hippo.db.connection import transaction
from hippo.exports import lists
from hippo.pipeline import run_direct
from hippo.queries import QUERIES, ask, statement
from hippo.request import RunRequest
from tests.support.ledger import NDC, OTHER_NPI, PHARMACIES, claim, revert
from tests.support.nadac import price_list, rate
from tests.support.partner import Partner

CAUSES = ("volume", "mix", "unit_price", "new_drugs", "dropped_drugs")
MARCH = ("--from", "2024-03-01", "--to", "2024-04-01")


def answer(ledger, name, start="2024-03-01", end="2024-04-01"):
    with ask(ledger.settings, name, date.fromisoformat(start), date.fromisoformat(end)) as found:
        return list(found.rows())


def numbered(claims):
    return [claim(number, **fields) for number, fields in enumerate(claims, start=1)]


def test_spend_drivers_sum_exactly_to_the_change_on_random_data(ledger):
    random, first = Random(5), date(2024, 1, 1)
    claims = numbered(
        {
            "ndc": f"{int(60 * random.random() ** 3):011}",
            "price": random.choice([0, random.randrange(10**9) / 10**6, random.randrange(10**9) / 100]),
            "quantity": random.choice([0.000001, 3, 7, random.randrange(1, 10**8) / 10**6]),
            "timestamp": str(first + timedelta(random.randrange(180))),
        }
        for _ in range(1500)
    )
    ledger.deliver(PHARMACIES, claims, [revert(9000 + number, number) for number in range(1, 101)])

    def spend(start, end):
        return sum(Decimal(str(it["price"])) for it in claims[100:] if start <= it["timestamp"] < end)

    periods = [("2024-02-01", "2024-03-01", "2024-04-01"), ("2024-01-01", "2024-04-01", "2024-07-01")]
    for _ in range(25):
        start, days = first + timedelta(random.randrange(180)), timedelta(random.randint(1, 27))
        periods.append((str(start - days), str(start), str(start + days)))
    for before, start, end in periods:
        total, *drugs = answer(ledger, "spend_drivers", start, end)
        assert total["change"] == spend(start, end) - spend(before, start)
        assert all(sum(row[cause] for cause in CAUSES) == row["change"] for row in (total, *drugs))
        assert all(sum(row[name] for row in drugs) == total[name] for name in ("change", *CAUSES))
        moves = [abs(row["change"]) for row in drugs if row["ndc"]]
        assert moves == sorted(moves, reverse=True)


@pytest.mark.parametrize(
    ("march", "expected"),
    [
        ([("1", 10, 1), ("1", 10, 1), ("2", 30, 1), ("2", 30, 1)], {"volume": 40}),
        ([("1", 12, 1), ("2", 30, 1)], {"unit_price": 2}),
        ([("1", 10, 1), ("2", 30, 1), ("2", 30, 1), ("2", 30, 1)], {"volume": 40, "mix": 20}),
        ([("1", 30, 3), ("2", 30, 1)], {"mix": 20}),
        ([("1", 10, 1), ("3", 7, 1)], {"new_drugs": 7, "dropped_drugs": -30}),
    ],
)
def test_spend_drivers_name_the_cause(ledger, march, expected):
    fills = [(*fill, "2024-02-01") for fill in [("1", 10, 1), ("2", 30, 1)]] + [(*fill, "2024-03-31") for fill in march]
    ledger.deliver(
        PHARMACIES, numbered({"ndc": n * 11, "price": p, "quantity": q, "timestamp": t} for n, p, q, t in fills)
    )

    total = answer(ledger, "spend_drivers")[0]

    assert {cause: total[cause] for cause in CAUSES if total[cause]} == expected


def test_outliers_are_beyond_a_tenth_and_say_how_much_had_a_rate(ledger):
    prices = {"1" * 11: 11, "2" * 11: 11.01, "3" * 11: 9, "4" * 11: 2}
    claims = [{"ndc": ndc, "price": price} for ndc, price in prices.items()]
    claims += [
        {"ndc": "4" * 11, "price": 6, "timestamp": "2024-03-31"},
        {"ndc": "1" * 11, "npi": OTHER_NPI, "price": 15},
    ]
    nadac = price_list(*(rate("2024-03-01", "2024-03-06", 5, ndc=ndc) for ndc in prices))
    ledger.deliver(PHARMACIES, numbered(claims), nadac=nadac)

    columns = ("chain", "margin", "margin_rate", "matched_claim_share", "matched_value_share")
    assert [[str(row[name]).rstrip("0") for name in columns] for row in answer(ledger, "nadac_outliers")] == [
        ["saint", "-8.", "-0.8", "0.5", "0.25"],
        ["health", "5.", "0.5", "1.", "1."],
        ["saint", "1.01", "0.101", "1.", "1."],
    ]


def test_generic_savings_begin_when_the_generic_has_a_rate(ledger):
    brand = rate("2024-01-01", "2024-03-20", 4, generic_per_unit=1, generic_effective=date(2024, 3, 10))
    days = [{"timestamp": f"2024-03-{day}"} for day in ("09", "10", "26", "27")]
    ledger.deliver(PHARMACIES, numbered(days), nadac=price_list(brand))

    assert [tuple(row.values()) for row in answer(ledger, "generic_savings")] == [(NDC, "A DRUG", 2, 20, 16, 4, 12)]


def test_a_generic_that_costs_more_than_its_brand_is_no_saving(ledger):
    brand = rate("2024-01-01", "2024-03-20", 4, generic_per_unit=5, generic_effective=date(2024, 1, 1))
    ledger.deliver(PHARMACIES, numbered([{"timestamp": "2024-03-10"}]), nadac=price_list(brand))

    assert answer(ledger, "generic_savings") == []


def test_reversal_lag_foresees_what_a_steady_pattern_still_takes(ledger):
    days = [date(2024, 2, 1) + timedelta(day) for day in range(60)]
    claims = numbered({"timestamp": str(day)} for day in days for _ in range(10))
    # Of each day's ten claims, two go on the next day and one after ten days.
    lags = [
        (10 * place + n, day + timedelta(lag)) for place, day in enumerate(days) for n, lag in ((1, 1), (2, 1), (3, 10))
    ]
    reverts = [revert(9000 + number, number, timestamp=str(day)) for number, day in lags if day <= days[-1]]
    ledger.deliver(PHARMACIES, claims, [*reverts, revert(8000, 7777, timestamp="2099-01-01")])

    february, march = answer(ledger, "reversal_lag", start="2024-02-01")

    assert [february[name] for name in ("median_days", "p90_days", "longest_days", "likely_to_reverse")] == [
        1,
        10,
        10,
        0,
    ]
    assert march["likely_to_reverse"] == 10 * sum(day > days[-1] for _, day in lags) == 120
    assert answer(ledger, "reversal_lag") == [march]


def test_the_command_lists_prints_and_writes(ledger, hippo, tmp_path):
    nadac = price_list(rate("2024-03-01", "2024-03-06", 1, description="=1+1"))
    ledger.deliver(PHARMACIES, [claim(1, price=1234.565)], nadac=nadac)
    ledger.deliver(reverts=[revert(2, 1)])
    first = ("query", "nadac_outliers", *MARCH, "--revision", 1)

    assert hippo("query", "--json").json == {"queries": QUERIES}
    assert hippo(*first).stdout.split()[-5:-2] == ["EA", "1,232.57", "61,628.25%"]
    assert hippo(*first, "--json").json["rows"][0]["margin"] == "1232.565000"
    assert hippo(*first, "--csv", tmp_path / "out.csv", "--json").json["row_count"] == 1
    (row,) = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert (row["ndc"], row["description"], row["margin"]) == (NDC, "'=1+1", "1232.565000")
    assert hippo(*first[:-2]).stdout.endswith("2024-03-01 through 2024-03-31, revision 2: no rows.\n")


@pytest.mark.slow
def test_each_query_gives_the_same_csv_in_postgresql(ledger, settings, tmp_path):
    run_direct(settings, RunRequest(sample=True, export=False))
    ((start, end),) = ledger.rows(
        "SELECT month_of(max(claim_date)) - 45, month_of(max(claim_date)) FROM analytics.claims"
    )

    for name in QUERIES.keys() - {"spend_by_kept_column"}:
        for first in (start, start.replace(day=1)):
            with ask(settings, name, first, end) as found, transaction(settings, "reader") as db:
                lists.write_csv(db, sql.SQL(statement(name, first, end)), tmp_path / "view.csv")
                assert found.copy_csv(text := io.BytesIO()), name
            assert text.getvalue() == (tmp_path / "view.csv").read_bytes(), name


def test_spend_by_a_kept_column(ledger, hippo):
    Partner(ledger, "keep: {rx: RX}").send("a.csv", "T1 P 5 rx=a", "T2 P 10 rx=b", "T3 P 5 rx=b")
    year = ("--from", "2000-01-01", "--to", "2030-01-01")

    rows = hippo("query", "spend_by_kept_column", "--column", "rx", *year, "--json").json["rows"]

    assert [list(row.values()) for row in rows] == [
        ["b", 2, "15.000000", "7.500000", "0.750000000"],
        ["a", 1, "5.000000", "5.000000", "0.250000000"],
    ]
    assert len(ledger.rows(statement("spend_by_kept_column", date(2000, 1, 1), date(2030, 1, 1), "rx"))) == 2
    assert "no other" in hippo("query", "spend_by_kept_column", *year, expect=2).stderr
    assert (
        "kept column r'x. They have: rx."
        in hippo("query", "spend_by_kept_column", "--column", "r'x", *year, expect=2).stderr
    )


def test_the_command_says_what_is_wrong(ledger, hippo, tmp_path):
    ledger.deliver(PHARMACIES, [claim(1)])
    mistakes = {
        "Choose one of": ("../README", *MARCH),
        "Give the period": ("spend_drivers",),
        "The period is empty": ("spend_drivers", "--from", "2024-03-01", "--to", "2024-03-01"),
        "has no NADAC rates": ("generic_savings", *MARCH),
        "no folder": ("spend_drivers", *MARCH, "--csv", tmp_path / "absent" / "out.csv"),
    }
    for message, arguments in mistakes.items():
        assert message in hippo("query", *arguments, expect=2).stderr
