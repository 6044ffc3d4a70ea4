"""Margin over NADAC and the drivers of spend, for the latest months. `hippo query` answers for any other period."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

from hippo import queries
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements
from hippo.prices import rates
from hippo.report.charts import signed_bars
from hippo.settings import Settings

SQL = Statements(__file__)
_MOST_CHAINS, _MOST_OUTLIERS, _MOST_DRUGS = 15, 6, 8
_CAUSES = {
    "volume": "Volume",
    "mix": "Mix",
    "unit_price": "Unit price",
    "new_drugs": "New drugs",
    "dropped_drugs": "Dropped drugs",
}


def price_sections(settings: Settings, revision: int) -> Row | None:
    """None without NADAC."""
    with transaction(settings, revision=revision) as db:
        if not rates.is_loaded(db):
            return None
        margin_period, spend_period = SQL.first(db, "margin_period"), SQL.first(db, "spend_period")
        with ThreadPoolExecutor(1) as thread:
            outliers = margin_period and thread.submit(_outliers, settings, revision, **margin_period)
            return {
                "rates": SQL.one(db, "rates"),
                "margins": margin_period and _margins(db, **margin_period),
                "spend": spend_period and _spend(db, **spend_period),
                "outliers": outliers and outliers.result(),
            }


def _period(start: date, end: date) -> Row:
    return {"start": start, "last": end - timedelta(days=1), "flags": f"--from {start} --to {end}"}


def _margins(db: Connection, start: date, end: date) -> Row | None:
    rows = SQL.all(db, "margins", start=start, end=end)
    if not rows or not rows[0]["matched_count"]:
        return None
    total, *chains = rows
    shown = chains[:_MOST_CHAINS]
    bars = [(row["chain"], row["margin_per_claim"]) for row in shown if row["matched_count"]]
    chart = signed_bars(sorted(bars, key=lambda bar: -bar[1]), "Above NADAC", "Below NADAC")
    return _period(start, end) | {"total": total, "chains": shown, "chain_count": len(chains), "chart": chart}


def _outliers(settings: Settings, revision: int, start: date, end: date) -> Row:
    with transaction(settings, revision=revision) as db:
        rows = SQL.all(db, "outliers", query=queries.statement("nadac_outliers", start, end), most=_MOST_OUTLIERS)
    rows.sort(key=lambda row: row["margin"], reverse=True)
    bars = [(f"{(row['description'] or row['ndc']).split()[0]}, {row['chain']}", row["margin"]) for row in rows]
    return {"rows": rows, "chart": rows and signed_bars(bars, "Above NADAC", "Below NADAC")}


def _spend(db: Connection, start: date, end: date) -> Row | None:
    if not (rows := db.execute(queries.statement("spend_drivers", start, end)).fetchall()):
        return None
    total, *drugs = rows
    bars = [(label, total[cause]) for cause, label in _CAUSES.items()]
    return _period(start, end) | {
        "before": start - timedelta(days=1),
        "total": total,
        "causes": _CAUSES,
        "drugs": [row for row in drugs[:_MOST_DRUGS] if row["change"]],
        "chart": signed_bars(bars),
    }
