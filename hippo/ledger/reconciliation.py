"""Account for every dollar that was received: by file, feed or month, from the ledger's balances.

received - repeated - replaced - ignored                                          = billed
billed   - rejected - conflicted - out_of_scope - unmatched - reversal_difference = net
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, localcontext
from itertools import groupby
from operator import itemgetter
from typing import Literal, TypedDict

from psycopg import sql

from hippo import contracts
from hippo.alerts import Alert
from hippo.db.statements import Connection, Row, Statements

SQL = Statements(__file__)
Basis = Literal["fill", "paid"]
NOT_BILLED = ("repeated", "replaced", "ignored")
OPEN_ITEMS = ("rejected", "conflicted", "out_of_scope", "unmatched", "reversal_difference")
_UNSETTLED = ("rejected", "conflicted", "unmatched")
_LIMITS = contracts.load("holds.yaml")
_ZERO = Decimal("0.000000")


class Item(TypedDict):
    cause: str
    rows: int
    value: Decimal
    rows_without_amount: int  # those of `rows` that add nothing to `value`


class Terms(TypedDict):
    received: Decimal
    billed: Decimal
    net: Decimal
    items: list[Item]
    rows_without_amount: int  # of those that are billed


class Undated(TypedDict):
    """Rows whose date can't be read. They are in no month."""

    rows: int
    value: Decimal


@dataclass(frozen=True)
class Selection:
    """Of the revision that the transaction views. None means all."""

    feed: str | None = None
    file_ids: list[int] | None = None
    month: date | None = None
    basis: Basis = "fill"
    amount: str = "price"

    def placeholders(self) -> Row:
        return vars(self) | {"month_column": sql.Identifier(f"{self.basis}_month")}


class Statement:
    """The selection's lines: one for each file and term."""

    def __init__(self, db: Connection, selection: Selection) -> None:
        lines = SQL.all(db, "lines", **selection.placeholders())
        self.lines = [line for line in lines if line["selected"]]
        self._undated = [line for line in lines if not line["selected"] and line["term"] not in NOT_BILLED]

    def terms(self) -> Terms:
        return _terms(self.lines)

    def by_file(self) -> list[Row]:
        return [{"path": path, **_terms(lines)} for path, lines in groupby(self.lines, itemgetter("path"))]

    def undated(self) -> Undated:
        return {"rows": sum(it["rows"] for it in self._undated), "value": _sum(self._undated)}

    def unsettled(self) -> Decimal:
        """Rejected, conflicted and unmatched dollars. Amounts of opposite sign in two files don't cancel out."""
        return sum((abs(line["value"]) for line in self.lines if line["term"] in _UNSETTLED), _ZERO)

    def too_much_is_open(self) -> bool:
        return self.unsettled() > open_share() * abs(self.terms()["net"])


def open_share() -> Decimal:
    return Decimal(_LIMITS["open_items_at_close"]["share"])


def of_delivery(db: Connection, revision: int) -> Terms | None:
    """Of the claim and revert files that the revision admitted, if any. The transaction must view that revision."""
    file_ids = SQL.column(db, "admitted_files", revision=revision)
    return Statement(db, Selection(file_ids=file_ids)).terms() if file_ids else None


def unmatched_alerts(db: Connection, revision: int) -> list[Alert]:
    limits = _LIMITS["unmatched_reversals"]
    return [
        Alert(
            kind="reversals.unmatched",
            title=f"Reversals of the feed {row['feed']} match no claim",
            message=(
                f"In revision {revision}, {row['unmatched']:,} of the {row['reversals']:,} new reversals of the feed "
                f"{row['feed']} match no claim, so they don't lower net value. "
                f"`hippo reconcile --feed {row['feed']} --csv FILE` lists them."
            ),
            matter=f"unmatched {row['feed']} {row['fingerprint']}",
        )
        for row in SQL.all(db, "new_reversals", revision=revision)
        if row["unmatched"] >= limits["at_least"] and row["unmatched"] > Decimal(limits["share"]) * row["reversals"]
    ]


def _terms(lines: Iterable[Row]) -> Terms:
    lines = list(lines)
    billed = [line for line in lines if line["term"] not in NOT_BILLED]
    return {
        "received": _sum(lines),
        "billed": _sum(billed),
        "net": _sum(line for line in lines if line["term"] == "net"),
        "items": [_item(term, [it for it in lines if it["term"] == term]) for term in (*NOT_BILLED, *OPEN_ITEMS)],
        "rows_without_amount": sum(line["unread_rows"] for line in billed),
    }


def _item(cause: str, lines: list[Row]) -> Item:
    rows, unread = (sum(line[name] for line in lines) for name in ("rows", "unread_rows"))
    return {"cause": cause, "rows": rows, "value": _sum(lines), "rows_without_amount": unread}


def _sum(lines: Iterable[Row]) -> Decimal:
    with localcontext(prec=50):
        return sum((line["value"] for line in lines), _ZERO)
