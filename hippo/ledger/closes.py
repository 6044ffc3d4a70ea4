"""Which closed months a revision moved, and the message that says so."""

from decimal import Decimal
from typing import TypedDict, cast

from hippo.alerts import Alert
from hippo.db.statements import Connection, Statements
from hippo.figures import number

SQL = Statements(__file__)


class MovedMonth(TypedDict):
    """`claims` and `value` are this revision's change in the month's net claims and net value."""

    month: str
    claims: int
    value: Decimal
    closed_value: Decimal
    current_value: Decimal


def moved_months(db: Connection, revision: int) -> list[MovedMonth]:
    """Leaves the transaction viewing the revision."""
    return cast(list[MovedMonth], SQL.all(db, "moved_months", revision=revision))


def note(moved: MovedMonth) -> str:
    return (
        f"The closed month {moved['month']} moved by {number(moved['value'], signed=True)} "
        f"(claims: {number(moved['claims'], signed=True)}). It closed at {number(moved['closed_value'])} and is now "
        f"{number(moved['current_value'])}; see `hippo adjustments {moved['month']}`."
    )


def alerts(db: Connection, revision: int, months: list[MovedMonth]) -> list[Alert]:
    if not months:
        return []
    which = f"{len(months):,} closed months" if months[1:] else f"the closed month {months[0]['month']}"
    alert = Alert(
        kind="month.moved",
        title=f"Revision {revision} moved {which}",
        message="\n".join(map(note, months)),
        matter=SQL.one(db, "fingerprint", revision=revision)["fingerprint"],
    )
    return [alert]
