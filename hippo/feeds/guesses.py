"""Guess which of a sample file's columns is which, from their names and from which values are valid."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from hippo.feeds.amounts import Amounts, shown
from hippo.feeds.guess import Candidate, Guess, Lines, share
from hippo.feeds.parse import UNDECIDED
from hippo.feeds.roles import named
from hippo.feeds.statuses import Statuses
from hippo.sources.columns import strings
from hippo.sources.contract import CONTRACT
from hippo.sources.time_formats import EXCEL_DAYS
from hippo.sources.validation import codes, times

_DATES = ("%Y%m%d", "%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y")
_EITHER_ORDER = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m.%d.%Y", "%m%d%Y")
_TIMES = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "%H%M%S", " %H%M%S")
_NEARLY_ALL = 0.9
# What the values of a column without a name look like.
_FORMS = {
    "npi": r"[12]\d{9}",
    "ndc": r"\d{11}|\d{4,5}-\d{3,4}-\d\d?",
    "timestamp": r"(19|20)\d\d-?[01]\d-?[0-3]\d([T ].*)?|\d\d?/\d\d?/\d{4}( .*)?",
}


class Guesser:
    def __init__(self, columns: dict[str, list[str]], has_names: bool) -> None:
        self.columns, self.has_names = columns, has_names
        self.amounts = Amounts(columns, has_names)
        self.sequence = self.named("sequence", any)
        links = [name for name in named("original", columns) if share(filter(None, columns[name]), r".*\d.*") > 0.5]
        self.statuses = Statuses(columns, self.amounts, links + named("sequence", columns))
        self.is_reversal = [kind == "reversal" for kind in self.statuses.kinds]

    def named(self, role: str, fits: Callable[[list[str]], object] = lambda cells: True) -> str | None:
        return next((name for name in named(role, self.columns) if fits(self.columns[name])), None)

    def id(self) -> Guess:
        if not (first := self.named("id", all)):
            return Guess([UNDECIDED], "the columns that identify a row")
        key = (
            [first, line]
            if (line := self.named("line", all)) and (self.sequence or self._repeats([first]))
            else [first]
        )
        if self.sequence and (first == self.named("claim", all) or self._repeats(key)):
            key.append(self.sequence)
        if repeats := self._repeats(key):
            return Guess(
                key, f"{repeats:,} paid rows repeat another's, and would conflict: add the column that differs"
            )
        return Guess(key, "it must identify a row in all the partner's files")

    def code(self, field: str, digits: int, known: str = "") -> Guess:
        column = next((name for name in self.columns if name.lower() == known.lower()), None) or self.named(field)
        if not column:
            return self._unnamed(field, f"its column, or {{constant: ...}} if the file has no {field.upper()}")
        cells = codes.without_zeros(strings(list(filter(None, self.columns[column])))).to_pylist()
        if not cells:
            return Guess({"column": column, "default": UNDECIDED}, f"the column is empty: give an {field.upper()}")
        if not share(cells, r"\d{9,10}" if field == "npi" else r"[\d-]{5,14}") > 0.5:
            return Guess({"constant": UNDECIDED}, f"{column} holds no {field.upper()}s: give one, or a column")
        if field == "ndc" and share(cells, r"\d{10}") > _NEARLY_ALL:
            return Guess({"column": column, "pad": UNDECIDED}, "true if these are 11-digit NDCs that lost a zero")
        if share(cells, rf"\d{{1,{digits - 1}}}") and not share(cells, r"0\d*"):
            return Guess({"column": column, "pad": True}, "its leading zeros seem to be gone")
        return Guess(column, "the pharmacy's, not the prescriber's" if field == "npi" else "by its name")

    def timestamp(self) -> Guess:
        return self.moment("timestamp") or self._unnamed("timestamp", "the column with the day of the fill")

    def moment(self, role: str) -> Guess | None:
        if not (column := self.named(role, any)):
            return None
        cells = strings(list(set(filter(None, self.columns[column]))))
        swapped = (date.replace("%m", "%_").replace("%d", "%m").replace("%_", "%d") for date in _EITHER_ORDER)
        formats = [None, EXCEL_DAYS, *(date + time for date in (*_DATES, *_EITHER_ORDER, *swapped) for time in _TIMES)]
        valid = {it: len(cells) - times.timestamps(cells, CONTRACT.reading, it).values.null_count for it in formats}
        best = [format for format, count in valid.items() if count == max(valid.values()) and count > len(cells) / 2]
        what = "the day of the fill" if role == "timestamp" else "when the row was processed"
        if None in best:
            return Guess(column, what)
        if len(best) == 1:
            return Guess({"column": column, "format": best[0]}, what)
        choice = " or ".join(f'"{format}"' for format in best) or 'such as "%m/%d/%Y"'
        return Guess({"column": column, "format": UNDECIDED}, f"the sample can't tell the format: {choice}")

    def netting(self) -> Lines:
        """How rows cancel or replace each other."""
        lines: Lines = {"status": status} if (status := self.statuses.guess()) else {}
        if self.sequence:
            return lines | {"versions": self._versions(self.sequence)}
        return lines | {"reversals": reversals} if status and (reversals := self._reversals()) else lines

    def _versions(self, sequence: str) -> Guess:
        claim = self.named("claim", all) or self.named("id", all)
        match = [name for name in (claim or UNDECIDED, self.named("line", all)) if name]
        versions = {"match": match, "order": [{"column": sequence, "number": True}]}
        rows = list(zip(self.statuses.kinds, self.amounts.rows, strict=True))
        counted = [number for number, (kind, _) in enumerate(rows) if kind in ("paid", "reversal")]
        in_order = sorted(counted, key=lambda number: self.columns[sequence][number].zfill(30))
        last = {tuple(self.columns[it][number] for it in match if claim): rows[number] for number in in_order}
        latest = shown(sum((amount for kind, amount in last.values() if kind == "paid"), Decimal()))
        every = sum((it if kind == "paid" else -abs(it) for kind, it in map(rows.__getitem__, counted)), Decimal())
        candidates = [
            Candidate(versions, f"{latest}; only a claim's last row counts" if claim else "name the claim's column"),
            Candidate(None, f"{shown(every)}; each row is a claim of its own"),
        ]
        return Guess(
            UNDECIDED, f"does a higher {sequence} replace the claim? Net value, with the first price above:", candidates
        )

    def _reversals(self) -> dict[str, Guess]:
        """Nothing if a reversal repeats its claim's ID."""
        order = {"order": moment} if (moment := self.moment("order")) else {}
        key, is_reversal = self.id().value, self.is_reversal
        if original := self.named("original", lambda cells: self._names_claims(cells, key[0])):
            return {"claim_id": Guess([original, *key[1:]], "it names the claim that is reversed")} | order
        if UNDECIDED in key or not any(is_reversal):
            return order
        ids = list(zip(*(self.columns[column] for column in key), strict=True))
        paid = {id_ for id_, kind in zip(ids, self.statuses.kinds, strict=True) if kind == "paid"}
        if any(id_ in paid for id_, reversal in zip(ids, is_reversal, strict=True) if reversal):
            return order
        if not self.named("rx", all):
            hint = "what a claim and its reversal share; or none, if that is id; or claim_id, if a column names it"
            return {"match": Guess([UNDECIDED], hint)} | order
        shared = [column for role in ("npi", "rx", "fill", "timestamp") if (column := self.named(role, any))]
        if not self.named("npi", any):
            why = "the pharmacy's column, since two pharmacies may use one prescription number"
            return {"match": Guess([UNDECIDED, *shared], why)} | order
        return {"match": Guess(shared, "no reversal here repeats a claim's id, so the prescription links them")} | order

    def _unnamed(self, field: str, what: str) -> Guess:
        alike = [name for name, cells in self.columns.items() if share(cells, _FORMS[field]) > _NEARLY_ALL]
        return Guess(UNDECIDED, f"{what}. By their values: {', '.join(alike)}" if alike else what)

    def _names_claims(self, cells: list[str], id_column: str) -> bool:
        """By its name alone, it may as well hold a prior authorization or an original amount."""
        if set(filter(None, cells)) & set(self.columns.get(id_column, ())):
            return True
        return any(cells) and list(map(bool, cells)) == self.is_reversal  # their claims came in earlier files

    def _repeats(self, key: list[str]) -> int:
        """Paid rows that share their key with a different one."""
        rows: Any = zip(self.statuses.kinds, zip(*self.columns.values(), strict=True), strict=True)
        paid = {row for kind, row in rows if kind not in ("reversal", "ignore")}
        places = [list(self.columns).index(column) for column in key]
        return len(paid) - len({tuple(row[place] for place in places) for row in paid})
