"""Keep the totals by day and by market in step with the canonical claims. Migration 6 describes their parts."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers

SQL = Statements(__file__)

# Each table's key, and its arrays beside `npis`.
TABLES = {
    "day_parts": (("claim_date",), ("claim_counts", "reversed_counts", "gross_values", "reversed_values")),
    "market_parts": (("month", "ndc"), ("claim_counts", "total_prices", "total_quantities")),
}


def collect_changes(db: Connection, revision: int) -> None:
    """Makes the views `claim_changes` and `daily_changes`."""
    fragments = {name: SQL.compose(name) for name in ("causes", "day_entries")}
    with _sorting(db):
        SQL.run(db, "collect_changes", revision=revision, **fragments)


def daily_totals() -> sql.Composed:
    """The entries of the standing day parts, for a FROM clause."""
    return SQL.compose("daily_totals", day_entries=SQL.compose("day_entries"))


def add_changes(db: Connection, revision: int) -> None:
    for table, (key, measures) in TABLES.items():
        values = {
            "revision": revision,
            "parts": sql.Identifier(table),
            "touched": sql.Identifier(f"{table}_touched"),
            "new_parts": SQL.compose(f"new_{table}"),
            "key": identifiers(key),
            "part_key": identifiers(key, "part"),
            "limits_key": identifiers(key, "limits"),
            "measures": identifiers(measures),
            **{name: SQL.each(name, measures) for name in ("unnested", "sums", "arrays")},
        }
        with _sorting(db):
            SQL.run(db, "add_parts", **values)
            SQL.run(db, "merge_parts", **values)


@contextmanager
def _sorting(db: Connection) -> Iterator[None]:
    """With nearly as many groups as rows, sorting beats hashing, but the planner expects few groups."""
    SQL.run(db, "allow_hashing", allowed="off")
    yield
    SQL.run(db, "allow_hashing", allowed="on")
