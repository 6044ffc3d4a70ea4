"""A month's figures, its close, and the claims that have moved it since."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import cast

from hippo.audit import moved_claims
from hippo.audit.decisions import decide_and_publish
from hippo.audit.feeds import feed_status
from hippo.audit.results import CAUSES, Adjustment, Adjustments, Close, MonthFigures
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.exports.prune import export_and_prune
from hippo.ledger import summary
from hippo.ledger.entry import Change
from hippo.settings import Settings

SQL = Statements(__file__)


def first_day(month: str) -> date:
    if not re.fullmatch(r"[1-9]\d{3}-(0?[1-9]|1[0-2])", month, re.ASCII):
        raise ConfigError("Write the month as YYYY-MM, such as 2024-03.")
    return datetime.strptime(month, "%Y-%m").date()


def month_metrics(settings: Settings, month: str, revision: int | None = None, feed: str | None = None) -> MonthFigures:
    """The claims filled in the month. `closed` is null while it is open, and is always about all feeds."""
    day, revision = first_day(month), summary.existing_revision(settings, revision)
    if feed:
        feed_status(settings, feed, revision)  # refuses an unknown name
    with transaction(settings, revision=revision) as db:
        figures = {"revision": revision, **SQL.one(db, "figures", month=day, feed=feed or None)}
        return cast(MonthFigures, figures | ({"feed": feed} if feed else {}) | {"closed": _closed(db, day)})


def close(settings: Settings, month: str, reason: str, undo: bool = False) -> Close:
    """Record the month's figures as closed, and export that revision. A close that stands is returned as it was."""
    day = first_day(month)
    if day > datetime.now(UTC).date():
        raise ConfigError(f"{day:%Y-%m} hasn't begun. Check the month.")
    closed_in = []

    def decide(db: Connection) -> Change | None:
        standing = _closed(db, day)
        if undo and not standing:
            raise ConfigError(f"{day:%Y-%m} is not closed, so there is nothing to undo.")
        if standing and not undo:
            closed_in.append(standing["closed_revision"])
            return None
        return Change(cause="undo_close" if undo else "close", month=day)

    decision = decide_and_publish(settings, reason, decide)
    revision = closed_in[0] if closed_in else decision["revision"]
    return {
        **month_metrics(settings, month, revision),
        "new_revision": decision["new_revision"],
        "export_path": None if undo else export_and_prune(settings, revision),
    }


def adjustments(settings: Settings, month: str, csv: str | Path | None = None, limit: int | None = None) -> Adjustments:
    """The first `limit` adjustments, by default all. `csv` always gets all."""
    with streamed_adjustments(settings, month, csv, limit) as (totals, found):
        return cast(Adjustments, totals | {"adjustments": list(found)})


@contextmanager
def streamed_adjustments(
    settings: Settings, month: str, csv: str | Path | None = None, limit: int | None = None
) -> Iterator[tuple[Row, Iterator[Adjustment]]]:
    """The totals, and the adjustments one at a time."""
    day, revision = first_day(month), summary.existing_revision(settings, None)
    with transaction(settings, revision=revision) as db:
        if not (closed := _closed(db, day)):
            raise ConfigError(
                f"{day:%Y-%m} is not closed. Close it with `hippo close`, or compare two revisions with "
                f"`hippo diff A B --month {day:%Y-%m}`."
            )
        moved_claims.declare(db, closed["closed_revision"], revision, day)
        causes = sorted(SQL.all(db, "gather_adjustments"), key=lambda row: CAUSES.index(row["cause"]))
        totals = {"revision": revision, "month": f"{day:%Y-%m}", **closed, "causes": causes}
        totals["count"] = sum(row.pop("count") for row in causes)
        query = SQL.compose("adjustments")
        if csv:
            totals["csv_path"], _ = lists.write_csv(db, query, csv)
        yield totals, cast(Iterator[Adjustment], lists.streamed(db, query, limit))


def _closed(db: Connection, day: date) -> Row | None:
    return SQL.first(db, "closed", month=day)
