"""Seeded claim files for the benchmark, with the figures that they must publish."""

import json
import random
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

PHARMACIES = [f"{1_000_000_000 + 7919 * number}" for number in range(500)]
DRUGS = [f"{104_729 * (number + 1):011d}" for number in range(200)]
YEAR = [str(date(2025, 1, 1) + timedelta(days)) for days in range(365)]
REVERTED_SHARE = 0.066
_QUANTITIES = (7, 10, 14, 28, 30, 60, 90)


@dataclass
class Expected:
    claims: int = 0
    reversed_claims: int = 0
    gross_cents: int = 0
    reversed_cents: int = 0

    def figures(self) -> dict[str, object]:
        return {
            "in_scope_claims": self.claims,
            "reversed_claims": self.reversed_claims,
            "gross_value": f"{Decimal(self.gross_cents) / 100:.6f}",
            "non_reversed_value": f"{Decimal(self.gross_cents - self.reversed_cents) / 100:.6f}",
        }


def write_pharmacies(folder: Path) -> None:
    rows = (f"{npi},chain {number % 12}\n" for number, npi in enumerate(PHARMACIES))
    (folder / "pharmacies").mkdir(parents=True, exist_ok=True)
    (folder / "pharmacies" / "pharmacies.csv").write_text("npi,chain\n" + "".join(rows))


def write_claims(
    folder: Path, name: str, claims: int, per_file: int, expected: Expected, days: list[str] = YEAR
) -> None:
    """Claims spread evenly over every pharmacy, drug and day: the hardest case for the totals. `name` is the seed."""
    draw = random.Random(name)
    for kind in ("claims", "reverts"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    reverts = []
    for number, first in enumerate(range(0, claims, per_file)):
        with (folder / "claims" / f"{name}-{number:05d}.json").open("w") as file:
            for index in range(min(per_file, claims - first)):
                claim_id, drug, quantity = _uuid(draw), draw.randrange(len(DRUGS)), draw.choice(_QUANTITIES)
                cents = quantity * (20 + 3 * drug) * draw.randrange(80, 130) // 100
                hour, second = divmod(draw.randrange(86_400), 3600)
                moment = f"{draw.choice(days)}T{hour:02d}:{second // 60:02d}:{second % 60:02d}"
                file.write(
                    f'{", " if index else "["}{{"id": "{claim_id}", "ndc": "{DRUGS[drug]}", '
                    f'"npi": "{draw.choice(PHARMACIES)}", "quantity": {quantity}, '
                    f'"price": {cents // 100}.{cents % 100:02d}, "timestamp": "{moment}"}}'
                )
                expected.claims += 1
                expected.gross_cents += cents
                if draw.random() < REVERTED_SHARE:
                    reverts.append({"id": _uuid(draw), "claim_id": claim_id, "timestamp": moment})
                    expected.reversed_claims += 1
                    expected.reversed_cents += cents
            file.write("]")
    for number, first in enumerate(range(0, len(reverts), per_file)):
        (folder / "reverts" / f"{name}-{number:05d}.json").write_text(json.dumps(reverts[first : first + per_file]))


def _uuid(draw: random.Random) -> str:
    return str(UUID(int=draw.getrandbits(128), version=4))
