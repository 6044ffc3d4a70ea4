"""The `analytics` views on claims, as SQL that PostgreSQL and DuckDB share."""

from pathlib import Path

from hippo.db.statements import Statements

_FILES = {name: Statements(str(Path(__file__).with_name(name))) for name in ("formulas", "postgres", "duckdb")}


def for_postgres() -> str:
    return text("postgres", "functions") + _views("postgres")


def for_duckdb(views: bool = True) -> str:
    """The functions, and unless told otherwise the views, on empty tables."""
    return text("duckdb", "functions") + (text("duckdb", "sources") + _views("duckdb") if views else "")


def text(file: str, name: str) -> str:
    return _FILES[file].compose(name).as_string()


def _views(engine: str) -> str:
    return text("formulas", "on_records") + text(engine, "totals") + text("formulas", "on_totals")
