"""Guess which of a sample file's columns is which, from their names and from what the rules make of their values."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from hippo.feeds.parse import UNDECIDED
from hippo.sources.columns import strings
from hippo.sources.contract import CONTRACT
from hippo.sources.validation import numbers, times

_SERVICE = "(se?rvi?ce?|svc)"
# Over a name in lower case, with _ between its words. The likeliest comes first.
_NAMES = {
    "id": [
        r"(?!.*(orig|prev|prior))(.*_)?(trans(action)?|txn|tran|record|event|pde)_?(id|n(um(ber)?|o|br)|key)",
        r"(?!.*(orig|prev|prior))(.*_)?(claim|clm|auth(orization)?)_?(id|n(um(ber)?|o|br)|key|ref(erence)?)?",
        r"(unique_|row_)?id|uuid|icn|tcn",
    ],
    "line": [r"(.*_)?(line|seq(uence)?)(_?(id|n(um(ber)?|o|br)))?"],
    "npi": [
        rf".*(pharm|phcy|phrm|dispens|store|{_SERVICE}_pr).*npi.*",
        r"(?!.*(pre?scr|physician|doctor|md_)).*npi.*",
        rf"(pharm\w*|{_SERVICE}_pro?v(i?de?r)?|provider)(_?id)?",
    ],
    "ndc": [r".*ndc(?!.*(desc|name)).*", rf"prod(uct)?_({_SERVICE}_)?(id|code)|drug_(id|code)|national_drug_code"],
    "price": [
        r"price|(?!.*(fill|day|qty|quant|unit)).*allowed.*",
        r"(?!.*(unit|plan|pat|member|qty|quant))(tot(al)?|gross).*(paid|cost|cst|amt|amount|price|due).*",
    ],
    "plan_paid": [
        r"(?!.*(date|_dt)).*(plan|payer|insur|client).*(paid|pay|pd|amt|amount|due).*",
        r"paid_(amt|amount)|(amt|amount)_paid",
    ],
    "patient_paid": [r"(.*(patient|ptnt|pat|member|mbr)|(.*_)?pt)_?(paid|pay|pd|resp|amt|amount|cost).*", r"co_?pay.*"],
    "amount": [r"(?!.*(unit|date))(.*_)?(amt|amount|paid|price|cost)(_.*)?"],
    "quantity": [r".*(qty|quantity).*(disp|dspns).*|.*(disp|metric).*(qty|quantity).*", r".*(qty|quantity).*|units"],
    "timestamp": [
        r".*(service|srvc|svc|fill|dispens).*(date|dt).*|(date|dt).*(service|svc|fill|dispens).*|dos",
        r"timestamp|(claim_|rx_)?date|filled(_on|_at)?",
    ],
    "order": [r".*(adjud|process|submit|post|trans|txn).*(_at|_on|date|dt|time|_ts).*|(date|time).*(adjud|process).*"],
    "status": [
        r"(?!.*(dispens|member|elig|network|formul))(.*_)?(status|stat|sts)(_.*)?",
        r"(trans\w*|txn|claim|record)_(type|code|cd)",
    ],
    "original": [r".*(orig|prev|prior|reverse[sd]).*(id|num|number|no|nbr|claim|ref).*"],
    "rx": [r"(rx|prescription|script)(_.*)?_?(num(ber)?|no|nbr|id|ref)|rx|prescription"],
    "fill": [r"(re)?fill_?(num(ber)?|no|nbr|code|cd)?|new_refill.*"],
}
_STATUSES = {
    "paid": r"P|PD|PAID|B1|A|APPROVED|ACCEPTED",
    "reversal": r"R|X|V|RV|REV|REVERS(AL|ED)|VOID(ED)?|B2",
    "ignore": r"J|D|REJ|REJECT(ED)?|DEN(Y|IED)|DUP(LICATE)?",
}
_DATES = ("%Y%m%d", "%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y")
_EITHER_ORDER = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m.%d.%Y", "%m%d%Y")
_TIMES = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "%H%M%S", " %H%M%S")
_MOST_STATUSES = 12
_NEARLY_ALL = 0.9


class Guess(NamedTuple):
    value: Any
    why: str  # what to check


class Guesser:
    def __init__(self, columns: dict[str, list[str]]) -> None:
        self.columns = columns
        amounts = [
            cell for role in ("price", "plan_paid", "amount") if (it := self.named(role)) for cell in columns[it]
        ]
        self.decimal = max(".,", key=lambda mark: _valid(numbers.from_table(strings(amounts), mark)))

    def named(self, role: str, fits: Callable[[list[str]], object] = lambda cells: True) -> str | None:
        for pattern in _NAMES[role]:
            for name, cells in self.columns.items():
                words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name.replace("#", " no")).strip("_").lower()
                if re.fullmatch(pattern, words) and fits(cells):
                    return name
        return None

    def id(self) -> Guess:
        if not (first := self.named("id", all)):
            return Guess([UNDECIDED], "the columns that identify a row")
        key = [first, line] if self._repeats([first]) and (line := self.named("line", all)) else [first]
        if repeats := self._repeats(key):
            return Guess(
                key, f"{repeats:,} paid rows repeat another's, and would conflict: add the column that differs"
            )
        return Guess(key, "it must identify a row in all the partner's files")

    def code(self, field: str, digits: int, known: str = "") -> Guess:
        column = next((name for name in self.columns if name.lower() == known.lower()), None) or self.named(field)
        if not column:
            return Guess(UNDECIDED, f"its column, or {{constant: ...}} if the file has no {field.upper()}")
        cells = list(filter(None, self.columns[column]))
        if not cells:
            return Guess({"column": column, "default": UNDECIDED}, f"the column is empty: give an {field.upper()}")
        if not _share(cells, r"\d{9,10}" if field == "npi" else r"[\d-]{5,14}") > 0.5:
            return Guess({"constant": UNDECIDED}, f"{column} holds no {field.upper()}s: give one, or a column")
        if field == "ndc" and _share(cells, r"\d{10}") > _NEARLY_ALL:
            return Guess({"column": column, "pad": UNDECIDED}, "true if these are 11-digit NDCs that lost a zero")
        if _share(cells, rf"\d{{1,{digits - 1}}}") and not _share(cells, r"0\d*"):
            return Guess({"column": column, "pad": True}, "its leading zeros seem to be gone")
        return Guess(column, "the pharmacy's, not the prescriber's" if field == "npi" else "by its name")

    def price(self) -> Guess:
        whole, plan, patient = (self.named(role, self._is_numeric) for role in ("price", "plan_paid", "patient_paid"))
        parts = (
            [plan, patient]
            if plan and patient and not whole
            else [whole or plan or self.named("amount", self._is_numeric)]
        )
        if not parts[0]:
            return Guess(UNDECIDED, "the column with the price of the whole fill, or {sum: [A, B]}")
        source: dict[str, Any] = {"sum": parts} if parts[1:] else {"column": parts[0]}
        cells = [cell for part in parts for cell in self.columns[str(part)]]
        source |= {"default": "0"} if parts[1:] and not all(cells) else {}
        asked = []
        if plan and not whole and not patient:
            source = {"sum": [plan, UNDECIDED]}
            asked.append("add the column with what the patient paid, unless this includes it")
        if not any(self.decimal in cell for cell in cells):
            source["implied_decimals"] = UNDECIDED
            asked.append("it has no decimal point: 2 for cents, 0 for dollars")
        return Guess(source, "; ".join(asked) or "the price of the whole fill: what the plan and the patient paid")

    def quantity(self) -> Guess:
        if not (column := self.named("quantity", self._is_numeric)):
            return Guess(UNDECIDED, "the column with the units filled")
        cells = list(filter(None, self.columns[column]))
        if _share(cells, r"[-+(]?\d+[-)]?") == 1 and _share(cells, r".*000[-)]?") > 0.5:
            return Guess({"column": column, "implied_decimals": 3}, "30000 seems to mean 30")
        return Guess(column, "by its name")

    def moment(self, role: str) -> Guess | None:
        if not (column := self.named(role, any)):
            return None
        cells = strings(list(set(filter(None, self.columns[column]))))
        swapped = (date.replace("%m", "%_").replace("%d", "%m").replace("%_", "%d") for date in _EITHER_ORDER)
        formats = [None, *(date + time for date in (*_DATES, *_EITHER_ORDER, *swapped) for time in _TIMES)]
        valid = {format: _valid(times.timestamps(cells, CONTRACT.reading, format)) for format in formats}
        best = [format for format, count in valid.items() if count == max(valid.values()) and count > len(cells) / 2]
        what = "the day of the fill" if role == "timestamp" else "when the row was processed"
        if None in best:
            return Guess(column, what)
        if len(best) == 1:
            return Guess({"column": column, "format": best[0]}, what)
        choice = " or ".join(f'"{format}"' for format in best) or 'such as "%m/%d/%Y"'
        return Guess({"column": column, "format": UNDECIDED}, f"the sample can't tell the format: {choice}")

    def status(self) -> Guess | None:
        if column := self._status_column():
            found = sorted({cell.upper() for cell in self.columns[column]})
            lists = {key: [it for it in found if re.fullmatch(form, it)] for key, form in _STATUSES.items()}
            unknown = [it or "(empty)" for it in found if not any(it in listed for listed in lists.values())]
            given = {"column": column} | {key: listed for key, listed in lists.items() if listed}
            why = (
                f"list {', '.join(unknown)} under paid, reversal or ignore" if unknown else "ask what each value means"
            )
            return Guess(given if lists["paid"] else given | {"paid": [UNDECIDED]}, why)
        return Guess("negative_price", "some prices are below zero") if any(self._reversed()) else None

    def reversals(self) -> dict[str, Guess]:
        """Nothing if a reversal repeats its claim's ID."""
        order = {"order": moment} if (moment := self.moment("order")) else {}
        key, is_reversal = self.id().value, self._reversed()
        if original := self.named("original", lambda cells: self._names_claims(cells, key[0], is_reversal)):
            return {"claim_id": Guess([original, *key[1:]], "it names the claim that is reversed")} | order
        if UNDECIDED in key or not any(is_reversal):
            return order
        ids = list(zip(*(self.columns[column] for column in key), strict=True))
        paid = {id_ for id_, reversal in zip(ids, is_reversal, strict=True) if not reversal}
        if any(id_ in paid for id_, reversal in zip(ids, is_reversal, strict=True) if reversal):
            return order
        if not self.named("rx", all):
            return {"match": Guess([UNDECIDED], "what a claim and its reversal share; or none, if that is id")} | order
        shared = [column for role in ("npi", "rx", "fill", "timestamp") if (column := self.named(role, any))]
        if not self.named("npi", any):
            why = "the pharmacy's column, since two pharmacies may use one prescription number"
            return {"match": Guess([UNDECIDED, *shared], why)} | order
        return {"match": Guess(shared, "no reversal here repeats a claim's id, so the prescription links them")} | order

    def _names_claims(self, cells: list[str], id_column: str, is_reversal: list[bool]) -> bool:
        """By its name alone, it may as well hold a prior authorization or an original amount."""
        if set(filter(None, cells)) & set(self.columns.get(id_column, ())):
            return True
        return any(cells) and list(map(bool, cells)) == is_reversal  # their claims came in earlier files

    def _status_column(self) -> str | None:
        def is_coded(cells: list[str]) -> bool:
            return any(cells) and len(set(cells)) <= _MOST_STATUSES and _share(cells, r"[\w -]{0,20}") == 1

        return self.named("status", is_coded)

    def _reversed(self) -> list[bool]:
        if column := self._status_column():
            return [bool(re.fullmatch(_STATUSES["reversal"], cell.upper())) for cell in self.columns[column]]
        price = next(
            filter(None, (self.named(role, self._is_numeric) for role in ("price", "plan_paid", "amount"))), None
        )
        cells = self.columns[price] if price else [""] * len(next(iter(self.columns.values())))
        return [sign == -1 for sign in numbers.sign(numbers.from_table(strings(cells), self.decimal)).to_pylist()]

    def _repeats(self, key: list[str]) -> int:
        """Paid rows that share their key with a different one."""
        status = self._status_column()
        statuses = self.columns[status] if status else ["P"] * len(self.columns[key[0]])
        rows = zip(statuses, self._reversed(), zip(*self.columns.values(), strict=True), strict=True)
        paid = {
            row for cell, reversal, row in rows if not reversal and not re.fullmatch(_STATUSES["ignore"], cell.upper())
        }
        places = [list(self.columns).index(column) for column in key]
        return len(paid) - len({tuple(row[place] for place in places) for row in paid})

    def _is_numeric(self, cells: list[str]) -> bool:
        filled = list(filter(None, cells))
        return bool(filled) and _valid(numbers.from_table(strings(filled), self.decimal)) > len(filled) / 2


def _valid(checked: Any) -> int:
    return len(checked.values) - checked.values.null_count


def _share(cells: Iterable[str], form: str) -> float:
    fits = [bool(re.fullmatch(form, cell)) for cell in cells]
    return sum(fits) / len(fits) if fits else 0
