"""Draft which of a sample's rows are paid. A code means different things to different partners, so few are certain."""

import re
from decimal import Decimal
from typing import Any

from hippo.feeds.amounts import Amounts, shown
from hippo.feeds.guess import Candidate, Guess, share
from hippo.feeds.parse import UNDECIDED
from hippo.feeds.roles import named

Meanings = dict[str, str]  # for paid, reversal and ignore, a pattern of the values

_WORDS = {
    "paid": "P|PD|PAID|B1",
    "reversal": "REVERS(AL|ED)|B2",
    "ignore": "REJ|REJECT(ED)?|DEN(Y|IED)",
}
_USUAL = {
    "paid": f"{_WORDS['paid']}|A|APPROVED|ACCEPTED|B3|O|ORIGINAL|1",
    "reversal": f"{_WORDS['reversal']}|R|X|V|RV|REV|VOID(ED)?|CANCELL?ED|-1",
    "ignore": f"{_WORDS['ignore']}|J|D|DUP(LICATE)?",
}
_NCPDP = {"paid": "P", "reversal": "A", "ignore": "[RDSCQ]"}
_NO, _YES = "N|NO|F|FALSE|0|", "Y|YES|T|TRUE|1|X"
_MOST_VALUES = 12


class Statuses:
    def __init__(self, columns: dict[str, list[str]], amounts: Amounts, not_these: list[str]) -> None:
        self.amounts = amounts
        self.columns = {
            name: [re.sub(r"(?<=\d)\.0+$", "", cell.upper()) for cell in cells]
            for name, cells in columns.items()
            if name not in amounts.names + not_these
        }
        undoing = named("undoing", self.columns)
        by_values = [name for name, cells in self.columns.items() if _has_status_values(cells)]
        suspects = dict.fromkeys([*named("status", self.columns), *undoing, *by_values])
        self.coded = [name for name in suspects if _is_coded(self.columns[name])]
        self.uncoded = [name for name in undoing if name not in self.coded]  # such as the date of a reversal
        interpretations = [
            (self._status(name, it), why) for name in self.coded for it, why in self._interpretations(name)
        ]
        # One that explains every value is likelier, and a response says more than the request (B1, B2) that it answers.
        self.interpretations = sorted(
            interpretations, key=lambda it: (None in self._kinds(it[0]), "B1" in it[0].get("paid", ()))
        )
        self.kinds = self._kinds(self.interpretations[0][0]) if self.interpretations else self._by_sign()  # of each row

    def guess(self) -> Guess | None:
        if len(self.coded) == 1 and not self.uncoded and self._is_certain(status := self.interpretations[0][0]):
            return Guess(status, "any other value makes a row invalid")
        if not self.coded and not self.uncoded and self.amounts.has_names:
            return Guess("negative_price", "some prices are below zero") if "reversal" in self.kinds else None
        candidates = [self._candidate(status, why) for status, why in self.interpretations]
        for name in self.uncoded:
            status = {"column": name, "paid": [""]}
            candidates.append(Candidate(status, f"{self._net(self._kinds(status))}; a row that has one is rejected"))
        if "reversal" in (by_sign := self._by_sign()):
            candidates.append(Candidate("negative_price", self._net(by_sign)))
        candidates.append(Candidate(None, f"{self._net(['paid'] * len(by_sign))}; every row is paid"))
        columns = " or ".join(self.coded + self.uncoded) or "any column"
        if self.coded[1:]:
            together = {"column": self.coded[:4], "paid": [UNDECIDED], "reversal": [], "ignore": []}
            found = sorted({"/".join(row) for row in zip(*map(self.columns.__getitem__, self.coded[:4]), strict=True)})
            candidates.insert(
                -1, Candidate(together, f"if they count together, list {', '.join(found[:_MOST_VALUES])}")
            )
        why = f"ask the partner how {columns} marks rows that don't count. Net value, with the first price above:"
        return Guess(UNDECIDED, why, candidates)

    def _interpretations(self, name: str) -> list[tuple[Meanings, str]]:
        cells = self.columns[name]
        if share(cells, f"{_NO}|{_YES}") == 1 and (named("undoing", [name]) or set(cells) != {"1"}):
            undone = [
                ({"paid": _NO, "reversal": _YES}, "a flagged row cancels another"),
                ({"paid": _NO, "ignore": _YES}, "a flagged row doesn't count"),
            ]
            return undone + [({"paid": _YES, "ignore": _NO}, "only flagged rows count")] * (
                not named("undoing", [name])
            )
        found = [(_USUAL, "")]
        if "R" in cells:
            found.append(
                (
                    _USUAL | {"reversal": _USUAL["reversal"].replace("|R|", "|"), "ignore": f"R|{_USUAL['ignore']}"},
                    "R is a rejection",
                )
            )
        if "A" in cells and "P" in cells:
            found.insert(0, (_NCPDP, "as in NCPDP, where A is an accepted reversal and R a rejection"))
        return found

    def _status(self, name: str, meanings: Meanings) -> dict[str, Any]:
        found = sorted(set(self.columns[name]))
        lists = {kind: [it for it in found if re.fullmatch(form, it)] for kind, form in meanings.items()}
        return {"column": name} | {kind: listed for kind, listed in lists.items() if listed}

    def _kinds(self, status: dict[str, Any]) -> list[str | None]:
        kinds = {value: kind for kind in _WORDS for value in status.get(kind, ())}
        return list(map(kinds.get, self.columns[status["column"]]))

    def _by_sign(self) -> list[str | None]:
        return ["reversal" if amount < 0 else "paid" for amount in self.amounts.rows]

    def _is_certain(self, status: dict[str, Any]) -> bool:
        """Each value says what it is, or its amounts do: a reversal's are negative, and an ignored row has none."""
        amounts: dict[tuple[str, str | None], list[Decimal]] = {}
        for value, kind, amount in zip(self.columns[status["column"]], self.kinds, self.amounts.rows, strict=True):
            amounts.setdefault((value, kind), []).append(amount)
        return "paid" in status and all(
            (kind and re.fullmatch(_WORDS[kind], value) and (kind != "paid" or min(own) >= 0))
            or (kind == "reversal" and min(own) < 0 and max(own) <= 0)
            or (kind == "ignore" and value == "J" and not any(own))
            for (value, kind), own in amounts.items()
        )

    def _candidate(self, status: dict[str, Any], why: str) -> Candidate:
        kinds = self._kinds(status)
        cells = zip(self.columns[status["column"]], kinds, strict=True)
        unknown = ", ".join(sorted({value or '""' for value, kind in cells if not kind}))
        notes = [self._net(kinds), why, unknown and f"list {unknown} under paid, reversal, adjustment or ignore"]
        return Candidate(status, "; ".join(filter(None, notes)))

    def _net(self, kinds: list[str | None]) -> str:
        rows = zip(kinds, self.amounts.rows, strict=True)
        counted = (it if kind == "paid" else -abs(it) for kind, it in rows if kind in ("paid", "reversal"))
        return shown(sum(counted, Decimal()))


def _is_coded(cells: list[str]) -> bool:
    return len(set(cells)) <= _MOST_VALUES and share(set(cells), r"(?!.*\d{4})[\w -]{0,20}") == 1


def _has_status_values(cells: list[str]) -> bool:
    """Whatever the column is called."""
    found = set(cells)
    return share(found, "|".join(_USUAL.values())) == 1 and share(found, "P|PAID|B[123]|REVERS.*|VOID.*|-1") > 0
