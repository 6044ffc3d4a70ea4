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
from hippo.audit.rejects import unpublished_files
from hippo.audit.results import Adjustment, Adjustments, Close, MonthFigures
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError, NotReconciled
from hippo.exports import lists
from hippo.exports.prune import export_and_prune
from hippo.figures import number
from hippo.jsonable import jsonable
from hippo.ledger import quarantine, summary
from hippo.ledger.entry import Change, OpenItem
from hippo.ledger.reconciliation import OPEN_ITEMS, Selection, Statement, open_share
from hippo.settings import Settings

SQL = Statements(__file__)


def first_day(month: str) -> date:
    if not re.fullmatch(r"[1-9]\d{3}-(0?[1-9]|1[0-2])", month, re.ASCII):
        raise ConfigError("Write the month as YYYY-MM, such as 2024-03.")
    return datetime.strptime(month, "%Y-%m").date()


def month_metrics(settings: Settings, month: str, revision: int | None = None, feed: str | None = None) -> MonthFigures:
    """The claims filled in the month. `closed` is null while it is open."""
    day, revision = first_day(month), summary.existing_revision(settings, revision)
    if feed:
        feed_status(settings, feed, revision)  # refuses an unknown name
    with transaction(settings, revision=revision) as db:
        figures = {"revision": revision, **SQL.one(db, "figures", month=day, feed=feed or None)}
        return cast(
            MonthFigures, figures | ({"feed": feed} if feed else {}) | {"closed": _closed(db, day, feed or None)}
        )


def close(settings: Settings, month: str, reason: str, undo: bool = False, accept_open_items: bool = False) -> Close:
    """Record the month's figures and open items as closed, and export that revision.

    For a month that is closed already, this changes nothing and returns the figures of its close.
    """
    day = first_day(month)
    if day > datetime.now(UTC).date():
        raise ConfigError(f"{day:%Y-%m} hasn't begun. Check the month.")
    closed_in = []

    def decide(db: Connection) -> Change | None:
        current = _closed(db, day)
        if undo and not current:
            raise ConfigError(f"{day:%Y-%m} is not closed, so there is nothing to undo.")
        if current and not undo:
            closed_in.append(current["closed_revision"])
            return None
        return Change(cause="undo_close", month=day) if undo else _closing(db, day, accept_open_items)

    decision = decide_and_publish(settings, reason, decide)
    revision = closed_in[0] if closed_in else decision["revision"]
    with transaction(settings, revision=revision) as db:
        statement = Statement(db, Selection(month=day))
        accepted = SQL.one(db, "accepted", revision=revision)["accepted_open_items"]
    return {
        **month_metrics(settings, month, revision),
        "new_revision": decision["new_revision"],
        "export_path": None if undo else export_and_prune(settings, revision),
        "reconciliation": statement.terms(),
        "undated": statement.undated(),
        "accepted_open_items": accepted,
    }


def _closing(db: Connection, day: date, accept_open_items: bool) -> Change:
    statement, waiting = Statement(db, Selection(month=day)), [file["path"] for file in quarantine.waiting_files(db)]
    terms, obstacles = statement.terms(), []
    items = [item for item in terms["items"] if item["cause"] in OPEN_ITEMS and (item["rows"] or item["value"])]
    if waiting:
        obstacles.append(f"Quarantined files are missing from its figures: {_first_of(waiting)}. See `hippo rejects`.")
    if failed := sorted(set(unpublished_files(db)) - set(waiting)):
        obstacles.append(
            f"Files of a held, failed or unfinished run are missing from its figures: {_first_of(failed)}. "
            "Publish them, or `hippo withdraw` them."
        )
    if statement.too_much_is_open():
        obstacles.append(
            f"Rows that are rejected, in conflict or unmatched are worth {number(statement.unsettled())}, over "
            f"{open_share():%} of its net value of {number(terms['net'])}. "
            f"`hippo reconcile --month {day:%Y-%m} --csv FILE` lists them."
        )
    if obstacles and not accept_open_items:
        listed = ", ".join(f"{item['cause'].replace('_', ' ')} {number(item['value'])}" for item in items)
        lines = [f"{day:%Y-%m} was not closed.", *([f"Its open items: {listed}."] if items else []), *obstacles]
        remedy = "Settle them with the partner, or close the month as it is with --accept-open-items."
        raise NotReconciled("\n".join([*lines, remedy]), counts=jsonable({**terms, "quarantined": waiting}))
    recorded = [OpenItem.model_validate(item) for item in items]
    return Change(cause="close", month=day, open_items=recorded, accepted_open_items=bool(obstacles))


def _first_of(paths: list[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1:,} more" if paths[1:] else "")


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
        moves = moved_claims.causes(db, closed["closed_revision"], revision, day)
        totals = {"revision": revision, "month": f"{day:%Y-%m}", **closed, "causes": moves}
        totals |= SQL.one(db, "gather_adjustments")
        query = SQL.compose("adjustments")
        if csv:
            totals["csv_path"], _ = lists.write_csv(db, query, csv)
        yield totals, cast(Iterator[Adjustment], lists.streamed(db, query, limit))


def _closed(db: Connection, day: date, feed: str | None = None) -> Row | None:
    return SQL.first(db, "closed", month=day, feed=feed)
