"""The rules of feeds a second time, for one layout of columns. It imports nothing from the product."""

import csv
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from uuid import UUID

import yaml

from tests.support.oracle import Claim, Invalid, Revert

PRESCRIPTION = ("NPI", "RX", "FILLED")
DAY, MOMENT = "%Y%m%d", "%m/%d/%Y %H:%M:%S"


def event_id(feed, kind, *values):
    """Stored ledgers hold these, so the recipe can never change."""
    return UUID(bytes=hashlib.sha256("\x1f".join([feed, kind, *values]).encode()).digest()[:16])


def _number(text):
    negative = text.startswith(("(", "-")) or text.endswith("-")
    digits = text.strip("()-").removeprefix("$")
    if not re.fullmatch(r"(\d{1,3}(,\d{3})+|\d+)(\.\d+)?", digits):
        raise ValueError
    return Fraction(digits.replace(",", "")) * (-1 if negative else 1)


def _moment(text, form):
    return datetime.strptime(text, form).replace(tzinfo=UTC)


def _filled(row, *columns):
    if not all(values := tuple(row[column] for column in columns)):
        raise ValueError
    return values


@dataclass(frozen=True)
class Feed:
    """One version of a feed's definition."""

    name: str
    reversals: str  # by "status" or "negative_price" under the claim's own ID, by "claim_id", or by "match"
    price: tuple = ("PLAN_PAID", "PATIENT_PAID")
    paid: tuple = ("P",)
    keep: tuple = (("plan", "GROUP"),)

    def yaml(self):
        order = {"order": {"column": "ADJUDICATED", "format": MOMENT}}
        definition = {
            "name": self.name,
            "files": self.name,
            "format": "delimited",
            "delimiter": "|",
            "skip_rows": 1,
            "trailer": {"starts_with": "TRL", "count_field": 2},
            "id": ["TRANSACTION"],
            "fields": {
                "npi": "NPI",
                "ndc": {"column": "NDC", "pad": True},
                "price": {"sum": list(self.price)} if len(self.price) > 1 else self.price[0],
                "quantity": {"column": "QUANTITY", "implied_decimals": 3},
                "timestamp": {"column": "FILLED", "format": DAY},
            },
            "keep": dict(self.keep),
            "status": {"column": "STATUS", "paid": list(self.paid), "reversal": ["R"], "ignore": ["J"]},
        }
        definition |= {
            "status": {"reversals": order},
            "negative_price": {"status": "negative_price"},
            "claim_id": {"reversals": {"claim_id": ["ORIGINAL"], **order}},
            "match": {"reversals": {"match": list(PRESCRIPTION), **order}},
        }[self.reversals]
        return yaml.safe_dump(definition, sort_keys=False)

    def read(self, content):
        """The kind, ID and normal form of each row that is not ignored."""
        _, *lines, _ = content.decode().splitlines()
        rows = csv.DictReader(lines, delimiter="|")
        tidy = ({name.upper(): cell.strip() for name, cell in row.items()} for row in rows)
        return [self._judge(row) for row in tidy if self._status(row) != "J"]

    def _status(self, row):
        if self.reversals != "negative_price":
            return row["STATUS"].upper()
        return "R" if (self._price(row) or 0) < 0 else self.paid[0]

    def _price(self, row):
        with suppress(ValueError):
            return sum(_number(row[column]) for column in self.price)

    def _judge(self, row):
        kind = "reverts" if self._status(row) == "R" else "claims"
        identity = event_id(self.name, kind, row["TRANSACTION"]) if row["TRANSACTION"] else None
        try:
            _filled(row, "TRANSACTION")
            return kind, identity, self._revert(row) if kind == "reverts" else self._claim(row)
        except ValueError:
            mapped = ["STATUS", "NPI", "NDC", "QUANTITY", "FILLED", "RX", "ORIGINAL", "ADJUDICATED"]
            if kind == "claims":
                mapped += [*self.price, *(column for _, column in self.keep)]
            return kind, identity, Invalid(repr([row[column] for column in mapped]))

    def _claim(self, row):
        price, quantity = self._price(row), _number(row["QUANTITY"]) / 1000
        codes = re.fullmatch(r"\d{10} \d{1,11}", f"{row['NPI']} {row['NDC']}")
        if self._status(row) not in self.paid or price is None or price < 0 or quantity <= 0 or not codes:
            raise ValueError
        attributes = tuple((name, row[column] or None) for name, column in self.keep)
        claim = Claim(
            row["NPI"], row["NDC"].zfill(11), price, quantity, _moment(row["FILLED"], DAY), self.name, attributes
        )
        if self.reversals == "match":
            return claim._replace(prescription=_filled(row, *PRESCRIPTION), order=_moment(row["ADJUDICATED"], MOMENT))
        return claim

    def _revert(self, row):
        if self.reversals == "negative_price":
            return Revert(event_id(self.name, "claims", row["TRANSACTION"]), _moment(row["FILLED"], DAY), self.name)
        order = _moment(row["ADJUDICATED"], MOMENT)
        if self.reversals == "match":
            price = self._price(row)
            return Revert(None, order, self.name, _filled(row, *PRESCRIPTION), price and abs(price))
        original = _filled(row, "ORIGINAL" if self.reversals == "claim_id" else "TRANSACTION")
        return Revert(event_id(self.name, "claims", *original), order, self.name)
