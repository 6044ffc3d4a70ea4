"""Why non-reversed value moved between two revisions: by cause, by a dimension, and claim by claim."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, cast, get_args

from psycopg import sql

from hippo.audit import moved_claims
from hippo.audit.months import first_day
from hippo.audit.results import CAUSES, Bridge, BridgePart, Dimension, Movement
from hippo.db.connection import transaction
from hippo.db.statements import Row, Statements
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.ledger import summary
from hippo.settings import Settings

SQL = Statements(__file__)
_COLUMNS = {"feed": "feed", "chain": "chain", "pharmacy": "npi", "drug": "ndc"}


def diff(
    settings: Settings,
    start: int,
    end: int,
    month: str | None = None,
    by: Dimension | None = None,
    csv: str | Path | None = None,
) -> Bridge:
    """Revision 0 is the empty ledger. `by` adds a bridge for each value that moved, and `csv` writes the claims."""
    if by and by not in _COLUMNS:
        raise ConfigError(f"--by takes one of: {', '.join(get_args(Dimension))}.")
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
            "causes": _in_order(SQL.all(db, "causes", start=start, end=end, month=day)),
        }
        if by or csv:
            moved_claims.declare(db, start, end, day)
        if by:
            rows = SQL.all(db, "parts", key=sql.Identifier(_COLUMNS[by]), end=end, month=day)
            parts = [_part(key, list(group)) for key, group in groupby(rows, itemgetter("key"))]
            bridge["by"], bridge["parts"] = by, sorted(parts, key=lambda part: -abs(part["value"]))
        if csv:
            bridge["csv_path"], _ = lists.write_csv(db, SQL.compose("claims"), csv)
    return bridge


def _in_order(rows: Iterable[Row]) -> list[Movement]:
    causes = ({name: row[name] for name in ("cause", "claims", "value")} for row in rows)
    return cast(list[Movement], sorted(causes, key=lambda row: CAUSES.index(row["cause"])))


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
        "causes": _in_order(rows),
    }
