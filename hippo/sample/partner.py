"""A made-up partner's weekly extracts: its own columns and numbers, with rejections, reversals and rebills.

Its pharmacies are the sample's. As there, the bytes must be the same everywhere.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from hippo.sample import pharmacy_list, versioned_partner, write_files
from hippo.sample.market import Market

_DAYS, _FILLS_A_DAY = 21, 30
_HEADER = (
    "TRANSACTION_ID|STATUS|ADJUDICATED_AT|PHARMACY_NPI|RX_NUMBER|FILL_NUMBER|DATE_OF_SERVICE|NDC|QTY|"
    "PLAN_PAID|PATIENT_PAID|GROUP_ID|MEMBER_ID"
)


def write_partner(folder: Path) -> list[Path]:
    """Write `pharmacies`, the partners `acme` and `bolt`, and their invoices. Returns acme's files, oldest first."""
    market = Market()
    weeks, invoiced = defaultdict(list), Counter[str]()
    for number, (moment, status, rest) in enumerate(sorted(_transactions(market)), start=700_001):
        monday = moment.date() + timedelta(days=7 - moment.weekday())
        weeks[monday].append(f"T{number}|{status}|{moment:%m/%d/%Y %H:%M:%S}|{rest}")
        invoiced[f"{moment:%Y-%m}"] += int(100 * sum(map(Decimal, rest.split("|")[6:8])))
    contents = {
        f"acme/acme_{monday:%Y%m%d}.txt": "\r\n".join([f"HDR|ACME|{monday}", _HEADER, *rows, f"TRL|{len(rows)}", ""])
        for monday, rows in weeks.items()
    }
    versioned, invoiced_by_bolt = versioned_partner.contents()
    invoices = "partner,paid_month,total\n" + "".join(
        f"{partner},{month},{Decimal(cents) / 100:.2f}\n"
        for partner, totals in (("acme", invoiced), ("bolt", invoiced_by_bolt))
        for month, cents in totals.items()
    )
    write_files(folder, contents | versioned | pharmacy_list(market) | {"invoices.csv": invoices})
    return [folder / name for name in contents]


def _transactions(market: Market) -> Iterator[tuple[datetime, str, str]]:
    for number in range(_DAYS * _FILLS_A_DAY):
        fill = {
            field: json.loads(text, parse_float=Decimal)
            for field, text in market.claim(12 + number // _FILLS_A_DAY).items()
        }
        moment, cents = datetime.fromisoformat(fill["timestamp"]), round(fill["price"] * 100)
        prescription = f"{fill['npi']}|{4_000_000 + 7 * number}|{number % 3}|{moment:%Y%m%d}"
        drug = f"{int(fill['ndc'])}|{int(fill['quantity'] * 1000)}"

        def row(cents: int, about: str = f"{prescription}|{drug}", number: int = number) -> str:
            patient = min(abs(cents), 1000) * (-1 if cents < 0 else 1)
            amounts = (f"{Decimal(part) / 100:.2f}" for part in (cents - patient, patient))
            return "|".join([about, *amounts, f"GRP{number % 4 + 1}", f"M{90_000 + number * 13 % 400}"])

        if number % 17 == 0:
            yield moment - timedelta(minutes=2), "J", row(0)
        yield moment, "P", row(cents)
        if number % 12 == 5:
            reversed_at = moment + timedelta(days=number % 7, hours=1)
            yield reversed_at, "R", row(-cents)
            if number % 24 == 5:
                yield reversed_at + timedelta(minutes=3), "P", row(cents * 9 // 10)
