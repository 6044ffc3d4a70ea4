"""NADAC files in CMS's layout, and a claim's rate in plain Python."""

import csv
import io
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from tests.support.ledger import NDC

HEADER = (
    "NDC Description,NDC,NADAC Per Unit,Effective Date,Pricing Unit,Pharmacy Type Indicator,OTC,Explanation Code,"
    "Classification for Rate Setting,Corresponding Generic Drug NADAC Per Unit,"
    "Corresponding Generic Drug Effective Date,As of Date"
)


class Rate(NamedTuple):
    effective: date
    as_of: date
    per_unit: Decimal
    ndc: str = NDC
    description: str = "A DRUG"
    classification: str = "G"
    generic_per_unit: Decimal | None = None
    generic_effective: date | None = None


def rate(effective, as_of, per_unit, **more):
    return Rate(date.fromisoformat(effective), date.fromisoformat(as_of), Decimal(str(per_unit)), **more)


def price_list(*rates):
    text = io.StringIO()
    for it in rates:
        effective, generic_effective, as_of = (
            day and f"{day:%m/%d/%Y}" for day in (it.effective, it.generic_effective, it.as_of)
        )
        usual = ["EA", "C/I", "N", "1, 5", it.classification, it.generic_per_unit]
        csv.writer(text).writerow([it.description, it.ndc, it.per_unit, effective, *usual, generic_effective, as_of])
    return f"{HEADER}\r\n{text.getvalue()}"


def rate_on(day, rates):
    """Of one NDC's rows."""
    covering = [it for it in rates if it.effective <= day <= it.as_of + timedelta(6)]
    return max(covering, key=lambda it: (it.as_of, it.effective, -it.per_unit)).per_unit if covering else None


def generic_rate_on(day, rates):
    generics = [it for it in rates if it.generic_per_unit]
    return rate_on(day, [Rate(it.generic_effective or it.effective, it.as_of, it.generic_per_unit) for it in generics])


def margin_of(claim, rates):
    """The status, rate, cost and margin, given the rows of the claim's NDC."""
    if (per_unit := rate_on(date.fromisoformat(claim["timestamp"][:10]), rates)) is None:
        return "no_rate_for_date" if rates else "not_listed", None, None, None
    cost = (Decimal(str(claim["quantity"])) * per_unit).quantize(Decimal("0.000001"), ROUND_HALF_UP)
    return "ok", per_unit, cost, Decimal(str(claim["price"])) - cost
