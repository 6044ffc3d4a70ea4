"""The rules of feeds a second time, for one layout of columns. It imports nothing from the product."""

import csv
import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction

import yaml

from tests.support.oracle import Claim, Ignored, Invalid, Revert, keyed
from tests.support.oracle_state import if_readable

PRESCRIPTION = ("NPI", "RX", "FILLED")
DAY, MOMENT = "%Y%m%d", "%m/%d/%Y %H:%M:%S"


def event_id(feed, kind, *values):
    """Stored ledgers hold these, so the recipe can never change."""
    return keyed(hashlib.sha256("\x1f".join([feed, kind, *values]).encode()).digest()[:16])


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
    # By "status" or "negative_price" under the claim's own ID, by "claim_id", by "match" with a status or a
    # "negative_match", or among "versions".
    reversals: str
    price: tuple = ("PLAN_PAID", "PATIENT_PAID")
    paid: tuple = ("P",)
    keep: tuple = (("plan", "GROUP"),)
    replaces: bool = False

    @property
    def is_signed(self):
        return self.reversals.startswith("negative")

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
                "plan_paid": "PLAN_PAID",
            },
            "keep": dict(self.keep),
            "status": "negative_price"
            if self.is_signed
            else {"column": "STATUS", "paid": list(self.paid), "reversal": ["R"], "adjustment": ["A"], "ignore": ["J"]},
        }
        matched = {"reversals": {"match": list(PRESCRIPTION), **order}}
        definition |= {
            "status": {"reversals": order},
            "negative_price": {},
            "claim_id": {"reversals": {"claim_id": ["ORIGINAL"], **order}},
            "match": matched,
            "negative_match": matched,
            "versions": {"versions": {"match": list(PRESCRIPTION), "order": {"column": "SEQUENCE", "number": True}}},
        }[self.reversals]
        if self.reversals == "versions":
            definition["fields"]["paid_date"] = order["order"]
        return yaml.safe_dump(
            definition | ({"replace_files": {"same": "^(.*)_"}} if self.replaces else {}), sort_keys=False
        )

    def rows(self, content):
        _, *lines, _ = content.decode().splitlines()
        return [
            {name.upper(): cell.strip() for name, cell in row.items()} for row in csv.DictReader(lines, delimiter="|")
        ]

    def read(self, content):
        return list(map(self.judge, self.rows(content)))

    def judge(self, row):
        """Its kind, ID and normal form."""
        action = self._action(row)
        if action == "ignore":
            return None, None, Ignored(**self._readable(row, action))
        kind = "claims" if action == "paid" else "reverts"
        identity = self._id(row, {"paid": "claims", "adjustment": "adjustments"}.get(action, "reverts"))
        try:
            _filled(row, "TRANSACTION")
            return kind, identity, self._claim(row) if kind == "claims" else self._revert(row, action)
        except ValueError:
            mapped = ["STATUS", "NPI", "NDC", "QUANTITY", "FILLED", "RX", "ORIGINAL", "ADJUDICATED", "SEQUENCE"]
            mapped += [*self.price, *(column for _, column in self.keep)] if kind == "claims" else ["PLAN_PAID"]
            return kind, identity, Invalid(repr([row[column] for column in mapped]), **self._readable(row, action))

    def _action(self, row):
        if self.is_signed:
            return "negative" if (if_readable(self._price, row) or 0) < 0 else "paid"
        return {"R": "reversal", "A": "adjustment", "J": "ignore"}.get(row["STATUS"].upper(), "paid")

    def _id(self, row, purpose):
        """Where reversals repeat the claim's own ID, the order tells its rows apart."""
        order = []
        if self.reversals == "status":
            moment = if_readable(_moment, row["ADJUDICATED"], MOMENT)
            order = [f"{moment:%Y-%m-%d %H:%M:%S.%f}" if moment else ""]
        return event_id(self.name, purpose, row["TRANSACTION"], *order) if row["TRANSACTION"] else None

    def _price(self, row):
        return sum(_number(row[column]) for column in self.price)

    def _readable(self, row, action):
        price, share = if_readable(self._price, row), if_readable(_number, row["PLAN_PAID"])
        if action == "reversal":
            price, share = (amount and -abs(amount) for amount in (price, share))
        filled, paid = if_readable(_moment, row["FILLED"], DAY), if_readable(_moment, row["ADJUDICATED"], MOMENT)
        paid = paid.date() if paid and self.reversals != "negative_price" else None
        return {"price": price, "plan_paid": share, "filled": filled and filled.date(), "paid_date": paid}

    def _netting(self, row):
        """The key, the rules and the order, where a revert doesn't name its claim."""
        if self.reversals in ("negative_price", "claim_id"):
            return {}
        if self.reversals == "status":
            return {
                "prescription": _filled(row, "TRANSACTION"),
                "rules": "same_id",
                "order": _moment(row["ADJUDICATED"], MOMENT),
            }
        npi, rx, filled = _filled(row, *PRESCRIPTION)
        key = {"prescription": (npi, int(rx), filled)}
        if self.reversals == "versions":
            return key | {"rules": "versions", "order": int(row["SEQUENCE"])}
        return key | {"rules": "match", "order": _moment(row["ADJUDICATED"], MOMENT)}

    def _claim(self, row):
        price, quantity = self._price(row), _number(row["QUANTITY"]) / 1000
        codes = re.fullmatch(r"\d{10} \d{1,11}", f"{row['NPI']} {row['NDC']}")
        if not (self.is_signed or row["STATUS"].upper() in self.paid) or price < 0 or quantity <= 0 or not codes:
            raise ValueError
        if self.reversals == "versions":
            _moment(row["ADJUDICATED"], MOMENT)
        attributes = tuple((name, row[column] or None) for name, column in self.keep)
        optional = {name: self._readable(row, "paid")[name] for name in ("plan_paid", "paid_date")}
        fields = row["NPI"], row["NDC"].zfill(11), price, quantity, _moment(row["FILLED"], DAY), self.name, attributes
        return Claim(*fields, **optional, **self._netting(row))

    def _revert(self, row, action):
        if action != "reversal":
            self._price(row)
            if self.reversals == "versions":
                _moment(row["ADJUDICATED"], MOMENT)
        by_fill = self.reversals in ("negative_price", "versions")
        moment = _moment(row["FILLED"], DAY) if by_fill else _moment(row["ADJUDICATED"], MOMENT)
        netting = self._netting(row)
        named = _filled(row, "ORIGINAL" if self.reversals == "claim_id" else "TRANSACTION")
        claim_id = None if netting else event_id(self.name, "claims", *named)
        return Revert(
            claim_id,
            moment,
            feed=self.name,
            action=action,
            **{"order": moment} | netting,
            **self._readable(row, action),
        )
