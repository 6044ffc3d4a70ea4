"""One revision as a self-contained HTML page, for the people who close the books."""

from decimal import Decimal
from functools import partial

from markupsafe import Markup
from psycopg.sql import Identifier

from hippo import audit
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import file_errors
from hippo.ledger.summary import existing_revision
from hippo.pages import bar_chart, column_chart, line_chart, render_page
from hippo.pages.formats import money, percent
from hippo.settings import Settings

SQL = Statements(__file__)
OUTLIER_FACTOR = 2
_MOST_OUTLIERS = 8
_MOST_DAYS_CHARTED = 62
_MOST_MONTHS_CHARTED = 60


def write_report(settings: Settings, revision: int | None) -> str:
    """Returns the page's path or URL."""
    revision = existing_revision(settings, revision)
    page = render_page(__package__, "report.html", **_contents(settings, revision))
    store, key = settings.output_store(), f"reports/{revision}.html"
    with file_errors():
        store.write(key, page.encode())
    return store.url(key)


def _contents(settings: Settings, revision: int) -> Row:
    with transaction(settings, revision=revision) as db:
        days, months, chains = (_totals(db, key) for key in ("claim_date", "month", "chain"))
        outliers = SQL.all(db, "outliers", factor=OUTLIER_FACTOR, most=_MOST_OUTLIERS)
        findings = SQL.all(db, "findings")
    bridge = audit.diff(settings, revision - 1, revision) if revision > 1 else None
    by_day = len(days) <= _MOST_DAYS_CHARTED and len(months) <= 3
    charted = days if by_day else months[-_MOST_MONTHS_CHARTED:]
    return {
        "status": next(row for row in audit.revisions(settings)["revisions"] if row["revision"] == revision),
        "days": days,
        "months": _with_changes(settings, revision, months) if bridge else months,
        "chains": sorted(chains, key=lambda row: row["non_reversed_value"], reverse=True),
        "period": "day" if by_day else "month",
        **_period_charts(charted),
        "bridge": bridge,
        "bridge_chart": bridge and _bridge_chart(bridge["causes"]),
        "outlier_factor": OUTLIER_FACTOR,
        "outliers": outliers,
        "findings": findings,
    }


def _totals(db: Connection, key: str) -> list[Row]:
    return SQL.all(db, "totals", key=Identifier(key))


def _with_changes(settings: Settings, revision: int, months: list[Row]) -> list[Row]:
    """Each month with its move since the revision before, also a month that has lost all its claims."""
    with transaction(settings, revision=revision - 1) as db:
        before = {row["key"]: row for row in _totals(db, "month")}
    emptied = {key: dict.fromkeys(row, 0) | {"key": key, "reversal_rate": None} for key, row in before.items()}
    return [
        row | {"change": row["non_reversed_value"] - before.get(key, {}).get("non_reversed_value", Decimal(0))}
        for key, row in sorted((emptied | {row["key"]: row for row in months}).items())
    ]


def _period_charts(periods: list[Row]) -> Row:
    def column(name: str) -> list[Decimal]:
        return [row[name] for row in periods]

    labels = [str(row["key"]) for row in periods]
    values = {"Non-reversed": column("non_reversed_value"), "Reversed": column("reversed_value")}
    return {
        "value_chart": column_chart(labels, values, show=money),
        "rate_chart": line_chart(labels, {"Reversal rate": column("reversal_rate")}, show=percent, axis=percent),
    }


def _bridge_chart(causes: list[Row]) -> Markup:
    labels = [row["cause"].replace("_", " ").capitalize() for row in causes]
    moves = {
        "Increase": [row["value"] if row["value"] > 0 else None for row in causes],
        "Decrease": [row["value"] if row["value"] < 0 else None for row in causes],
    }
    return bar_chart(labels, moves, show=partial(money, signed=True))
