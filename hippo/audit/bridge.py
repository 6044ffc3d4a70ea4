"""Why net value moved between two revisions: by cause, by a dimension, and claim by claim."""

from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from psycopg import sql

from hippo.audit import moved_claims
from hippo.audit.months import first_day
from hippo.audit.results import Bridge, BridgePart
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.ledger import readings, summary
from hippo.settings import Settings

SQL = Statements(__file__)
_COLUMNS = {"feed": "feed", "chain": "chain", "pharmacy": "npi", "drug": "ndc"}


def diff(
    settings: Settings,
    start: int,
    end: int,
    month: str | None = None,
    by: str | None = None,
    csv: str | Path | None = None,
) -> Bridge:
    """Revision 0 is the empty ledger. `csv` writes the claims.

    `by` adds a bridge for each feed, chain, pharmacy, drug or value of a kept column that moved.
    """
    for revision in (start, end):
        summary.existing_revision(settings, revision or 1)
    day = first_day(month) if month else None
    with transaction(settings) as db:
        first, last = (SQL.one(db, "position", revision=revision, month=day) for revision in (start, end))
        bridge: Bridge = {
            "from_revision": start,
            "to_revision": end,
            "month": month,
            "from_claims": first["claims"],
            "to_claims": last["claims"],
            "from_value": first["value"],
            "to_value": last["value"],
            "causes": moved_claims.causes(db, start, end, day),
        }
        if by or csv:
            moved_claims.declare(db, start, end, day)
        if by:
            rows = SQL.all(db, "parts", key=_key(db, settings, by), end=end, month=day)
            parts = [_part(key, list(group)) for key, group in groupby(rows, itemgetter("key"))]
            bridge["by"], bridge["parts"] = by, sorted(parts, key=lambda part: -abs(part["value"]))
        if csv:
            bridge["csv_path"], _ = lists.write_csv(db, SQL.compose("claims"), csv)
    return bridge


def _key(db: Connection, settings: Settings, by: str) -> sql.Composable:
    if by in _COLUMNS:
        return sql.Identifier(_COLUMNS[by])
    feeds = (readings.load_rules(settings.retained_store(), rules).feed for rules in SQL.column(db, "kept_columns"))
    if by not in (kept := sorted({name for feed in feeds if feed for name in feed.keep})):
        raise ConfigError(f"--by takes one of: {', '.join([*_COLUMNS, *kept])}.")
    return SQL.compose("kept_value", name=by)


def _part(key: str, rows: list[Any]) -> BridgePart:
    claims, value = sum(row["claims"] for row in rows), sum((row["value"] for row in rows), Decimal())
    to_claims, to_value = rows[0]["to_claims"], rows[0]["to_value"]
    return {
        "key": key,
        "claims": claims,
        "value": value,
        "from_claims": to_claims - claims,
        "to_claims": to_claims,
        "from_value": to_value - value,
        "to_value": to_value,
        "causes": moved_claims.in_order(rows),
    }
