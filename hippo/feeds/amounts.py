"""Draft a sample's price and quantity. Where money could be read in several ways, the user chooses by the totals."""

import re
from decimal import Decimal
from typing import Any

from hippo.feeds.guess import Candidate, Guess, Lines, share
from hippo.feeds.parse import UNDECIDED
from hippo.feeds.roles import named
from hippo.sources.columns import strings
from hippo.sources.decimal_marks import in_doubt
from hippo.sources.validation import numbers

_MOST_TERMS = 8
_PUNCHED = rf"\d+{numbers.OVERPUNCHED}"


class Amounts:
    def __init__(self, columns: dict[str, list[str]], has_names: bool) -> None:
        self.columns, self.has_names = columns, has_names
        by_name, quantities = named("amount", columns), named("quantity", columns)
        like_money = rf"[-+($]*[\d.,]*[.,]\d\d[-)]?|{_PUNCHED}" + ("" if has_names else r"|-?\d{1,7}[.,]\d+")
        likely = [
            name
            for name, cells in columns.items()
            if name in by_name or (name not in quantities and share(filter(None, cells), like_money) > 0.3)
        ]
        self.decimal = max(".,", key=lambda mark: sum(_count(_numbers(columns[name], mark)) for name in likely))
        # One that is empty here may be filled in the next file.
        self.names = [name for name in likely if self.is_numeric(name) or not any(columns[name])]
        self.sources = self._sources()
        # Each row's price under the likeliest candidate, by which the other choices show their totals.
        self.rows = self._rows(self.sources[0]) if self.sources else [Decimal(0)] * len(next(iter(columns.values())))

    def is_numeric(self, name: str) -> bool:
        return 2 * _count(_numbers(self.columns[name], self.decimal)) > sum(map(bool, self.columns[name]))

    def mark(self) -> Lines:
        marked = [cell for name in self.names for cell in self.columns[name] if re.search("[.,]", cell)]
        if share(marked, in_doubt(".,")) == 1:
            return {"decimal": Guess(UNDECIDED, '"." or ",": the amounts are all written like 1,234 or 1.234')}
        return {"decimal": Guess(",", "12,50 seems to mean 12.50")} if self.decimal == "," else {}

    def price(self) -> Guess:
        what = "the price of the whole fill: what the plan and the patient paid"
        if not self.sources:
            return Guess(UNDECIDED, f"{what}. Its column, or {{sum: [A, B]}}")
        sums = f"Over the sample's {len(self.rows):,} rows, whatever their status:"
        if self.names[1:] or not named("price", self.names):
            whole = " The amounts have no decimal mark: drop implied_decimals if they are dollars."
            in_cents = any(map(self._lacks_marks, self.sources))
            candidates = [self._candidate(source) for source in self.sources]
            return Guess(UNDECIDED, f"{what}.{whole * in_cents} {sums}", candidates)
        source = self._mapping(self.names)
        if not self._lacks_marks(self.names):
            return Guess(source, what)
        totals = [Candidate(2, shown(sum(self.rows, Decimal()))), Candidate(0, shown(100 * sum(self.rows, Decimal())))]
        return Guess(source | {"implied_decimals": UNDECIDED}, f"2 for cents, 0 for dollars. {sums}", totals)

    def quantity(self) -> Guess:
        if not (column := next(filter(self.is_numeric, named("quantity", self.columns)), None)):
            return Guess(UNDECIDED, "the column with the units filled")
        source = self._mapping([column])
        cells = numbers.without_overpunch(strings(list(filter(None, self.columns[column])))).to_pylist()
        if share(cells, r"[-+(]?\d+[-)]?") == 1 and share(cells, r".*000[-)]?") > 0.5:
            return Guess(source | {"implied_decimals": 3}, "30000 seems to mean 30")
        return Guess(source, "by its name")

    def total_of(self, text: str) -> Decimal | None:
        """A trailer's cell, read like the likeliest price."""
        (total,) = _numbers([text], self.decimal)
        return total and total / 100 if self.sources and self._lacks_marks(self.sources[0]) else total

    def _sources(self) -> list[list[str]]:
        """The columns that may add up to the price, the likeliest first."""
        whole, plans, patients, shares, parts = (
            named(role, self.names) for role in ("price", "plan_paid", "patient_paid", "patient_share", "cost_part")
        )
        patients = [name for name in patients if name not in shares]
        sums = [[plan, *rest] for plan in plans[:2] for rest in (patients[:1], shares) if rest]
        everything = [name for name in self.names if name not in whole + named("billed", self.names)]
        sources = [*([name] for name in whole), *sums, parts, *([name] for name in self.names)]
        sources.insert(len(whole) + len(sums) + 1, [] if sums or whole else everything)
        return list({frozenset(it): it for it in sources if 0 < len(it) <= _MOST_TERMS}.values())

    def _candidate(self, source: list[str]) -> Candidate:
        notes = [shown(sum(self._rows(source), Decimal()))]
        if not source[1:] and named("total_paid", source):
            notes.append("in NCPDP, this leaves out the patient's share")
        elif not source[1:] and named("billed", source):
            notes.append("the amount billed, not the amount paid")
        if gaps := sum(not all(row) for row in zip(*map(self.columns.__getitem__, source), strict=True)):
            notes.append(f"add default: 0 if the empty cells in {gaps:,} rows mean 0")
        cents = {"implied_decimals": 2} if self._lacks_marks(source) else {}
        return Candidate(self._mapping(source) | cents, "; ".join(notes))

    def _mapping(self, source: list[str]) -> dict[str, Any]:
        is_punched = any(share(filter(None, self.columns[name]), _PUNCHED) > 0.01 for name in source)
        return ({"sum": source} if source[1:] else {"column": source[0]}) | ({"overpunch": True} if is_punched else {})

    def _lacks_marks(self, source: list[str]) -> bool:
        """Beside a column that has decimals, one of whole numbers is in the same unit."""
        return not any(self.decimal in cell for name in (*source, *self.names) for cell in self.columns[name])

    def _rows(self, source: list[str]) -> list[Decimal]:
        terms = zip(*(_numbers(self.columns[name], self.decimal) for name in source), strict=True)
        unit = 100 if self._lacks_marks(source) else 1
        return [sum(filter(None, row), Decimal()) / unit for row in terms]


def shown(total: Decimal) -> str:
    return f"{total:z,.2f}"


def _numbers(cells: list[str], mark: str) -> list[Decimal | None]:
    return numbers.from_table(numbers.without_overpunch(strings(cells)), mark).values.to_pylist()


def _count(values: list[Decimal | None]) -> int:
    return sum(value is not None for value in values)
