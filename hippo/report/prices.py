"""Margin over NADAC and the drivers of spend, for the latest months. `hippo query` answers for any other period."""

from datetime import date, timedelta
from pathlib import Path

from psycopg import sql

from hippo import queries
from hippo.db.connection import transaction
from hippo.db.engine import Engine, EngineStatements, rows_of
from hippo.db.statements import Row, Statements
from hippo.prices import rates
from hippo.report.charts import signed_bars
from hippo.settings import Settings

SQL, COMPUTED = Statements(__file__), EngineStatements(Path(__file__).with_name("computed"))
PRICE_TABLES = ("claims", "claim_margins", "nadac_margins")
_MOST_CHAINS, _MOST_OUTLIERS, _MOST_DRUGS = 15, 6, 8
_CAUSES = {
    "volume": "Volume",
    "mix": "Mix",
    "unit_price": "Unit price",
    "new_drugs": "New drugs",
    "dropped_drugs": "Dropped drugs",
}


def price_sections(settings: Settings, revision: int, engine: Engine) -> Row | None:
    """None without NADAC. With it, the engine has `PRICE_TABLES`."""
    with transaction(settings, revision=revision) as db:
        if not rates.is_loaded(db):
            return None
        known, margin_period, spend_period = (
            SQL.first(db, name) for name in ("rates", "margin_period", "spend_period")
        )
    return {
        "rates": known,
        "margins": margin_period and _margins(engine, **margin_period),
        "spend": spend_period and _spend(engine, **spend_period),
        "outliers": margin_period and _outliers(engine, **margin_period),
    }


def _period(start: date, end: date) -> Row:
    return {"start": start, "last": end - timedelta(days=1), "flags": f"--from {start} --to {end}"}


def _margins(engine: Engine, start: date, end: date) -> Row | None:
    rows = COMPUTED.all(engine, "margins", start=start, end=end)
    if not rows or not rows[0]["matched_count"]:
        return None
    total, *chains = rows
    shown = chains[:_MOST_CHAINS]
    bars = [(row["chain"], row["margin_per_claim"]) for row in shown if row["matched_count"]]
    chart = signed_bars(sorted(bars, key=lambda bar: -bar[1]), "Above NADAC", "Below NADAC")
    return _period(start, end) | {"total": total, "chains": shown, "chain_count": len(chains), "chart": chart}


def _outliers(engine: Engine, start: date, end: date) -> Row:
    query = sql.SQL(queries.statement("nadac_outliers", start, end))
    rows = COMPUTED.all(engine, "nadac_outliers", query=query, most=_MOST_OUTLIERS)
    rows.sort(key=lambda row: row["margin"], reverse=True)
    bars = [(f"{(row['description'] or row['ndc']).split()[0]}, {row['chain']}", row["margin"]) for row in rows]
    return {"rows": rows, "chart": rows and signed_bars(bars, "Above NADAC", "Below NADAC")}


def _spend(engine: Engine, start: date, end: date) -> Row | None:
    if not (rows := rows_of(engine.execute(queries.statement("spend_drivers", start, end)))):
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
