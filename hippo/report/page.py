"""Gather the report's figures, and render them."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from markupsafe import Markup

from hippo import audit
from hippo.audit.results import Movement
from hippo.db.connection import transaction
from hippo.db.engine import EngineStatements
from hippo.db.statements import Row, Statements
from hippo.errors import file_errors
from hippo.lake.tables import open_tables
from hippo.ledger.summary import existing_revision
from hippo.pages import column_chart, line_chart, render_page
from hippo.pages.formats import money, percent
from hippo.prices import rates
from hippo.report import books
from hippo.report.charts import signed_bars
from hippo.report.prices import PRICE_TABLES, price_sections
from hippo.settings import Settings
from hippo.sources.rules import DEFAULT_FEED

SQL, COMPUTED = Statements(__file__), EngineStatements(Path(__file__).with_name("computed"))
OUTLIER_FACTOR = 2
_MOST_OUTLIERS = 8
_MOST_DAYS_CHARTED = 62
_MOST_MONTHS_CHARTED = 60


def write_report(settings: Settings, revision: int | None = None) -> str:
    """Returns the page's path or URL."""
    revision = existing_revision(settings, revision)
    page = render_page(__package__, "report.html", **_contents(settings, revision))
    store, key = settings.output_store(), f"reports/{revision}.html"
    with file_errors():
        store.write(key, page.encode())
    return store.url(key)


def _contents(settings: Settings, revision: int) -> Row:
    with transaction(settings, revision=revision) as db:
        names = ["pharmacy_daily", "ndc_pricing", "drugs", *(PRICE_TABLES if rates.is_loaded(db) else ())]
    with ThreadPoolExecutor(1) as thread, open_tables(settings, revision, names) as (engine, *_):
        from_ledger = thread.submit(_from_ledger, settings, revision)
        totals, prices = COMPUTED.all(engine, "totals"), price_sections(settings, revision, engine)
        outliers = COMPUTED.all(engine, "outliers", factor=OUTLIER_FACTOR, most=_MOST_OUTLIERS)
    contents = from_ledger.result()
    days, bridge, moves = contents["days"], contents["bridge"], contents.pop("moves")
    months, chains = ([row for row in totals if row["by_month"] == wanted] for wanted in (True, False))
    by_day = len(days) <= _MOST_DAYS_CHARTED and len(months) <= 3
    charted = days if by_day else months[-_MOST_MONTHS_CHARTED:]
    return contents | {
        "months": _with_changes(months, moves) if bridge else months,
        "chains": sorted(chains, key=lambda row: row["non_reversed_value"], reverse=True),
        "period": "day" if by_day else "month",
        **_period_charts(charted),
        "bridge_chart": bridge and _bridge_chart(bridge["causes"]),
        "outlier_factor": OUTLIER_FACTOR,
        "outliers": outliers,
        "prices": prices,
    }


def _from_ledger(settings: Settings, revision: int) -> Row:
    """What PostgreSQL has added up already."""
    bridge = audit.diff(settings, revision - 1, revision) if revision > 1 else None
    with transaction(settings, revision=revision) as db:
        feeds = SQL.all(db, "feeds")
        return books.contents(db, revision) | {
            "status": SQL.one(db, "status"),
            "days": SQL.all(db, "days"),
            "findings": SQL.all(db, "findings"),
            "feeds": feeds if any(row["feed"] != DEFAULT_FEED for row in feeds) else [],
            "moves": {row["key"]: row["change"] for row in SQL.all(db, "month_changes")},
            "bridge": bridge,
        }


def _with_changes(months: list[Row], moves: dict[str, Decimal]) -> list[Row]:
    """Each month with its move since the revision before, also a month that has lost all its claims."""
    nothing = dict.fromkeys(("pharmacies", "claims", "gross_value", "reversed_value", "non_reversed_value"), 0)
    emptied = {key: nothing | {"key": key, "reversal_rate": None} for key, move in moves.items() if move}
    return [
        row | {"change": moves.get(key, Decimal(0))}
        for key, row in sorted((emptied | {row["key"]: row for row in months}).items())
    ]


def _period_charts(periods: list[Row]) -> Row:
    def column(name: str) -> list[Decimal]:
        return [row[name] for row in periods]

    labels = [str(row["key"]) for row in periods]
    values = {"Net": column("non_reversed_value"), "Reversed": column("reversed_value")}
    return {
        "value_chart": column_chart(labels, values, show=money),
        "rate_chart": line_chart(labels, {"Reversal rate": column("reversal_rate")}, show=percent, axis=percent),
    }


def _bridge_chart(causes: list[Movement]) -> Markup:
    return signed_bars([(row["cause"].replace("_", " ").capitalize(), row["value"]) for row in causes])
