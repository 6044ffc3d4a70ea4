"""Seeded rows of partners' feeds. All draw on the same few IDs and prescriptions, so rebills and ties are common."""

from dataclasses import replace
from decimal import Decimal

from tests.support.oracle_feeds import Feed
from tests.support.random_records import NPIS

FEEDS = {
    feed.name: feed
    for feed in (
        Feed("by-status", "status"),
        Feed("negative", "negative_price"),
        Feed("named", "claim_id"),
        Feed("matched", "match"),
        Feed("matched-too", "match"),
        Feed("signed", "negative_match"),
        Feed("versioned", "versions"),
        Feed("restated", "versions", replaces=True),
    )
}
_IDS = [f"T{number:03}" for number in range(45)]
_PRESCRIPTIONS = [
    {"NPI": npi, "RX": rx, "FILLED": day}
    for npi, rx, day in zip(
        NPIS[:5], "77789", ["20240131", "20240131", "20240201", "20240115", "20240229"], strict=True
    )
]
_ORDERS = ["01/31/2024 09:00:00", "02/01/2024 08:00:00", "02/01/2024 08:00:01", "03/01/2024 00:00:00"]
_AMOUNTS = ("PLAN_PAID", "PATIENT_PAID")
_DAMAGE = {
    "P": [
        ("STATUS", "X"),
        ("PLAN_PAID", "12,50"),
        ("QUANTITY", "0"),
        ("NPI", "123"),
        ("FILLED", "20240230"),
        ("RX", ""),
    ],
    # A reversal survives the first three.
    "R": [
        ("PLAN_PAID", "n/a"),
        ("QUANTITY", ""),
        ("NDC", "none"),
        ("ADJUDICATED", "soon"),
        ("ORIGINAL", ""),
        ("RX", ""),
    ],
    # An adjustment survives the first two.
    "A": [("QUANTITY", ""), ("NDC", "none"), ("PLAN_PAID", "n/a"), ("RX", "")],
}
_REDEFINITIONS = [
    {"price": ("PLAN_PAID",)},
    {"price": _AMOUNTS},
    {"paid": ("P", "X")},
    {"keep": (("plan", "GROUP"), ("rx", "RX"))},
    {"keep": ()},
]


class RandomFeed:
    def __init__(self, definition, chance):
        self.definition, self.chance, self._files = definition, chance, 0
        paid, reversals = _IDS[:28], _IDS[:14] if definition.reversals in ("status", "negative_price") else _IDS[26:]
        self.versions = [self._versions(identity, "P") for identity in paid]
        self.versions += [self._versions(identity, "R") for identity in reversals]
        self.versions += [
            self._versions(identity, "A") for identity in chance.sample(reversals, 6) if not definition.is_signed
        ]

    def redefine(self):
        """Always to one that reads some row differently."""
        changes = [one for one in _REDEFINITIONS if "paid" not in one or not self.definition.is_signed]
        others = [replace(self.definition, **change) for change in changes]
        self.definition = self.chance.choice([other for other in others if other != self.definition])

    def rows(self):
        return [self._row() for _ in range(self.chance.randint(8, 30))]

    def file(self, rows=None):
        """With its columns in any order and case, an unmapped one among them, and bytes like no other file's."""
        rows = self.rows() if rows is None else rows
        self._files += 1
        columns = self.chance.sample([*self.versions[0][0], "MEMBER"], len(self.versions[0][0]) + 1)
        lines = [
            f"HDR|{self.definition.name}|{self._files}",
            "|".join(self.chance.choice([column, column.lower()]) for column in columns),
            *("|".join(row.get(column, str(self.chance.random())) for column in columns) for row in rows),
            f"TRL|{len(rows)}",
        ]
        return "".join(f"{line}\n" for line in lines).encode()

    def _versions(self, identity, status):
        """The usual version, and two that differ from it in one column."""
        usual = self._draw(identity, status)
        varied = ["PLAN_PAID", "ADJUDICATED", "ADJUDICATED", "RX", "SEQUENCE", "GROUP" if status == "P" else "ORIGINAL"]
        return [usual, *(usual | {name: self._draw(identity, status)[name]} for name in self.chance.sample(varied, 2))]

    def _draw(self, identity, status):
        pick = self.chance.choice
        sign = -1 if status != "P" and (self.definition.is_signed or identity[-1] < "5") else 1
        return {
            "TRANSACTION": identity,
            "STATUS": status,
            "ORIGINAL": pick(_IDS[:20]) if status != "P" else "",
            **pick(_PRESCRIPTIONS),
            "NDC": pick(["00002032301", "55154445200"]),
            "QUANTITY": pick(["500", "2000", "30000"]),
            "PLAN_PAID": sign * Decimal(pick(["0.10", "10", "1234.50"])),
            "PATIENT_PAID": sign * Decimal("2.5"),
            "GROUP": pick(["gold", "Émile's", ""]) if status == "P" else "",
            "ADJUDICATED": pick(_ORDERS if status != "P" else _ORDERS[:3]),
            "SEQUENCE": pick(["0", "1", "2", "3", "9", "10", "11", "100"]),
        }

    def _row(self):
        versions, luck = self.chance.choice(self.versions), self.chance.random()
        plain = {name: str(value) for name, value in versions[0].items()}
        if luck < 0.02:
            return plain | {"TRANSACTION": ""}
        if luck < 0.05:
            return plain | {"STATUS": "J"}
        if luck < 0.12:
            # Always in one spelling, since an invalid row has no normal form.
            return plain | dict([self.chance.choice(_DAMAGE[plain["STATUS"]])])
        version = self.chance.choices(versions, weights=(10, 1, 1))[0]
        return {name: self.chance.choice(_spellings(name, value)) for name, value in version.items()}


def _spellings(column, value):
    if column in _AMOUNTS:
        size = abs(value)
        return [f"{value}", f"({size:,.2f})", f"{size:.3f}-"] if value < 0 else [f"{value}", f"${size:,.2f}"]
    if column == "SEQUENCE":
        return [value, f"00{value}"]
    return [value, f" {value} ", value.lstrip("0") if column == "NDC" else value]
