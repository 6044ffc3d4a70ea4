"""`hippo reconcile`: from what a partner sent, through what it billed, to the net value."""

import re
from decimal import Decimal
from pathlib import Path
from typing import cast, get_args

from psycopg import sql

from hippo.audit.feeds import feed_status
from hippo.audit.months import first_day
from hippo.audit.results import Reconciliation
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.ledger import quarantine, summary
from hippo.ledger.paths import matching_paths
from hippo.ledger.reconciliation import Basis, Selection, Statement
from hippo.model import MONEY
from hippo.settings import Settings

SQL = Statements(__file__)


def reconcile(
    settings: Settings,
    feed: str | None = None,
    file: str | None = None,
    month: str | None = None,
    basis: Basis = "fill",
    amount: str = "price",
    expect: Decimal | str | int | None = None,
    csv: str | Path | None = None,
    revision: int | None = None,
) -> Reconciliation:
    """`expect` is an invoice's total, and adds `gap`: that total less `billed`. `csv` lists the open items."""
    if basis not in get_args(Basis):
        raise ConfigError("--basis takes fill or paid.")
    if amount not in MONEY:
        raise ConfigError(f"--amount takes one of: {', '.join(MONEY)}.")
    expected, day = None if expect is None else _total(expect), first_day(month) if month else None
    revision = summary.existing_revision(settings, revision)
    if feed:
        feed_status(settings, feed, revision)  # refuses an unknown name
    with transaction(settings, revision=revision) as db:
        selection = Selection(feed or None, _file_ids(db, settings, file) if file else None, day, basis, amount)
        statement = Statement(db, selection)
        result = {
            "revision": revision,
            "feed": feed,
            "file": file,
            "month": day and f"{day:%Y-%m}",
            "basis": basis,
            "amount": amount,
            **statement.terms(),
            "undated": statement.undated(),
            "files": statement.by_file(),
            "quarantined": [waiting["path"] for waiting in quarantine.waiting_files(db)],
        }
        if expected is not None:
            result |= {"expected": expected, "gap": expected - statement.terms()["billed"]}
        if csv:
            columns = {"sent": sql.Identifier(amount), "cancelled": sql.Identifier(f"net_{amount}")}
            query = SQL.compose("open_items", **selection.placeholders(), **columns)
            result["csv_path"], _ = lists.write_csv(db, query, csv)
    return cast(Reconciliation, result)


def _total(given: Decimal | str | int) -> Decimal:
    """As invoices print it. A comma that doesn't group thousands could be a decimal mark, so it is refused."""
    text = str(given).strip().replace("$", "", 1)
    if not re.fullmatch(r"-?(\d{1,20}|\d{1,3}(,\d{3}){1,6})(\.\d{1,6})?", text, re.ASCII):
        raise ConfigError("Write --expect as an amount such as 14100.00 or 14,100.00.")
    return Decimal(text.replace(",", "")).quantize(Decimal("0.000001"))


def _file_ids(db: Connection, settings: Settings, given: str) -> list[int]:
    """All the versions that were published under the path, and are not withdrawn."""
    known = SQL.all(db, "files")
    paths = matching_paths(settings, given, {row["path"] for row in known})
    if len(paths) != 1:
        raise ConfigError(
            f"--file {given} matches {len(paths)} published claim or reversal files. Give one file's full path. "
            "For a file that isn't published yet, `hippo run --dry-run` shows the same lines."
        )
    return [row["file_id"] for row in known if row["path"] == paths[0]]
