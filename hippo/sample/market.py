"""Half a year of clean claims and reverts in a made-up market."""

from collections.abc import Sequence
from datetime import date, timedelta
from random import Random
from typing import NamedTuple, TypeVar

Record = dict[str, str]  # each value is JSON text, so that a number keeps its exact spelling
T = TypeVar("T")

_SEED = 2025
_DATES = [date(2025, 1, 1) + timedelta(days=day) for day in range(181)]
_CLAIMS_BY_WEEKDAY = (265, 250, 240, 240, 255, 130, 85)
_CHAINS = {"Alder Drug": 0.88, "Bluebell Pharmacy": 1.0, "Corner Care": 1.12, "Dunmore Rx": 0.95, "Elm & Oak": 1.22}
_TABLETS, _LIQUIDS, _PENS = (30, 30, 30, 60, 90, 14), (7.5, 15, 100, 150), (1, 1, 2, 3)
# How many drugs of a sort, their quantities, and the lowest and highest cents a unit.
_DRUG_SORTS = ((20, _TABLETS, 15, 420), (6, _LIQUIDS, 30, 260), (4, _PENS, 9_000, 48_000))


class Pharmacy(NamedTuple):
    npi: str
    chain: str
    markup: float
    listed: bool


class Drug(NamedTuple):
    ndc: str
    quantities: Sequence[float]
    unit_cents: float


class Market:
    def __init__(self) -> None:
        self._random = Random(_SEED)
        self.pharmacies = [self._pharmacy(number) for number in range(26)]
        self.drugs = [
            # Every part starts with a zero, so each hyphenated form of the code exists.
            Drug(f"0{self._digits(4)}0{self._digits(3)}0{self._digits(1)}", quantities, self._between(low, high))
            for count, quantities, low, high in _DRUG_SORTS
            for _ in range(count)
        ]
        self._outliers = {
            (self._pick(self.pharmacies).npi, self._pick(self.drugs).ndc): factor for factor in (0, 0.3, 2.6, 3.4, 5)
        }
        self._outlets = [pharmacy for pharmacy in self.pharmacies for _ in range(5 if pharmacy.listed else 1)]
        self._dates = [day.isoformat() for day in _DATES]

    def claims(self) -> list[Record]:
        return [
            self.claim(day)
            for day, when in enumerate(_DATES)
            for _ in range(int(_CLAIMS_BY_WEEKDAY[when.weekday()] * self._between(0.9, 1.1) * (1 + day / 1500)))
        ]

    def claim(self, day: int) -> Record:
        pharmacy, drug = self._pick(self._outlets), self._pick(self.drugs)
        quantity = self._pick(drug.quantities)
        markup = pharmacy.markup * self._outliers.get((pharmacy.npi, drug.ndc), 1) * self._between(0.95, 1.05)
        cents = int(drug.unit_cents * quantity * markup)
        return {
            "id": self.new_id(),
            "npi": f'"{pharmacy.npi}"',
            "ndc": f'"{drug.ndc}"',
            # Some systems do their sums in binary floats, and write 12.340000000000002.
            "price": repr(cents * 0.01 if pharmacy.chain == "Corner Care" else cents / 100),
            "quantity": str(quantity),
            "timestamp": self._timestamp(day, first_hour=8, hours=12),
        }

    def reverts(self, claims: list[Record]) -> list[Record]:
        days = {when: day for day, when in enumerate(self._dates)}
        return [
            self.revert(claim["id"], days[claim["timestamp"][1:11]] + self._pick((0, 0, 1, 1, 2, 7, 14)))
            for claim in claims
            if self._random.random() < 0.045
        ]

    def revert(self, claim_id: str, day: int) -> Record:
        timestamp = self._timestamp(min(day, len(_DATES) - 1), first_hour=20, hours=3)
        return {"id": self.new_id(), "claim_id": claim_id, "timestamp": timestamp}

    def new_id(self) -> str:
        digits = f"{self._random.getrandbits(120):030x}"
        return f'"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"'

    def _pharmacy(self, number: int) -> Pharmacy:
        # Real NPIs start with 1 or 2. The first of these has a wrong check digit.
        stem = self._pick("09") + self._digits(8)
        check_digit = (_check_digit(stem) + (number == 0)) % 10
        chain = list(_CHAINS)[number % len(_CHAINS)]
        return Pharmacy(f"{stem}{check_digit}", chain, _CHAINS[chain] * self._between(0.96, 1.04), listed=number < 24)

    def _timestamp(self, day: int, first_hour: int, hours: int) -> str:
        second = int(self._random.random() * hours * 3600)
        return f'"{self._dates[day]}T{first_hour + second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"'

    def _digits(self, count: int) -> str:
        return "".join(self._pick("0123456789") for _ in range(count))

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random.random() * len(choices))]

    def _between(self, low: float, high: float) -> float:
        return low + (high - low) * self._random.random()


def _check_digit(stem: str) -> int:
    """Luhn's digit, over the NPI's implied prefix and its first nine digits."""
    doubled = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed("80840" + stem)))
    return -sum(value // 10 + value % 10 for value in doubled) % 10
