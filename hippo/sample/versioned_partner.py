"""A second made-up partner: claims that have versions, in monthly files that replace each other.

One amount in February's file is mistyped and one NDC is cut short, so that there is something to reconcile. As in the
rest of the sample, the bytes must be the same everywhere.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from hippo.sample.market import Market

_FILLS, _FILLS_A_DAY, _LAST_DAY = 400, 8, date(2025, 2, 28)
_MISTYPED, _CUT_NDC = 303, 321
_HEADER = "ROW_ID,CLAIM_NBR,SEQUENCE,STATUS,PAID_ON,FILLED_ON,NPI,NDC,QUANTITY,AMOUNT"
_FEED_FILE = """\
name: bolt
files: bolt
id: [ROW_ID]
fields:
  npi: NPI
  ndc: NDC
  price: AMOUNT
  quantity: QUANTITY
  timestamp: FILLED_ON
  paid_date: PAID_ON
status: {column: STATUS, paid: [P], reversal: [X]}
versions:
  match: [CLAIM_NBR]
  order: [{column: SEQUENCE, number: true}]
replace_files: {same: '_(\\d{6})_'}
"""


class _Row(NamedTuple):
    paid_on: date
    line: str
    billed_cents: int  # a new version bills only its difference


def contents() -> tuple[dict[str, str], Counter[str]]:
    """The files by name, and the cents that the partner invoices for each month of payment."""
    months, invoices = defaultdict(list), Counter[str]()
    for row in sorted(row for row in _rows(Market()) if row.paid_on <= _LAST_DAY):
        months[f"{row.paid_on:%Y%m}"].append(row.line)
        invoices[f"{row.paid_on:%Y-%m}"] += row.billed_cents
    # January first came before the month was over.
    versions = {"202501_v1": months["202501"][:150], "202501_v2": months["202501"], "202502_v1": months["202502"]}
    files = {f"bolt/bolt_{name}.csv": "\n".join([_HEADER, *lines, ""]) for name, lines in versions.items()}
    return files | {"bolt.yaml": _FEED_FILE}, invoices


def _rows(market: Market) -> Iterator[_Row]:
    for number in range(_FILLS):
        fill = {
            name: json.loads(text, parse_float=Decimal) for name, text in market.claim(number // _FILLS_A_DAY).items()
        }
        filled, cents = date.fromisoformat(fill["timestamp"][:10]), round(fill["price"] * 100)
        steps = [("P", 2, cents)]
        steps += [("P", 12, cents * 4 // 5)] * (number % 10 == 4) + [("X", 20, 0)] * (number % 15 == 4)
        ndc, before = fill["ndc"][:7] if number == _CUT_NDC else fill["ndc"], 0
        for sequence, (status, days, worth) in enumerate(steps, start=1):
            paid_on, amount = filled + timedelta(days), f"{Decimal(worth if status == 'P' else -before) / 100:.2f}"
            amount = amount.replace(".", "..") if number == _MISTYPED else amount
            cells = (f"B{number:04}-{sequence}", 880_000 + number, sequence, status, paid_on, filled, fill["npi"], ndc)
            yield _Row(paid_on, ",".join(map(str, (*cells, fill["quantity"], amount))), worth - before)
            before = worth
