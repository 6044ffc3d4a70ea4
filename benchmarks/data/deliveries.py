"""What a delivery holds: its shape, its size, its days and how its files are written."""

from dataclasses import astuple, dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, Self

Form = Literal["json", "hyphenated", "noisy", "array", "feed", "versioned"]


@dataclass(frozen=True)
class Shape:
    name: str
    pharmacies: int
    drugs: int
    skew: int  # a rank is a uniform draw to this power: 1 is even, and more gives a long tail
    daily: bool  # one file a day, with further fields and rebills; else 50,000 claims a file, dates mixed
    noisy_share: float
    resent_share: float
    latest_revert_days: int


DENSE = Shape("dense", 500, 200, 1, daily=False, noisy_share=0, resent_share=0, latest_revert_days=0)
NATIONAL = Shape("national", 60_000, 15_000, 3, daily=True, noisy_share=0.02, resent_share=0.005, latest_revert_days=14)


@dataclass(frozen=True)
class Delivery:
    """Every form of one delivery publishes the same figures."""

    shape: Shape
    claims: int
    form: Form = "json"
    first_day: date = date(2025, 1, 1)
    days: int = 365
    follows: "Delivery | None" = None  # whose last claims this one may revert

    @property
    def name(self) -> str:
        before = f"{self.follows.name}+" if self.follows else f"{self.shape.name}-{self.form}-"
        return f"{before}{self.claims}in{self.days}"

    @property
    def end_day(self) -> date:
        return self.first_day + timedelta(self.days)

    def then(self, claims: int, days: int) -> Self:
        """The next delivery, which starts on the day after this one."""
        return replace(self, claims=claims, days=days, first_day=self.end_day, follows=self)


@dataclass(frozen=True)
class Expected:
    """What a delivery adds to a ledger that holds the deliveries which it follows."""

    claims: int = 0
    reversed_claims: int = 0
    gross_cents: int = 0
    reversed_cents: int = 0

    def __add__(self, other: "Expected") -> "Expected":
        return Expected(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, object]:
        return {
            "in_scope_claims": self.claims,
            "reversed_claims": self.reversed_claims,
            "gross_value": f"{Decimal(self.gross_cents) / 100:.6f}",
            "non_reversed_value": f"{Decimal(self.gross_cents - self.reversed_cents) / 100:.6f}",
        }
