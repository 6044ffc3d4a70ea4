"""Keep the totals behind the analytics views in step with the canonical claims."""

from typing import NamedTuple

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers

SQL = Statements(__file__)


class _Table(NamedTuple):
    name: str
    source: str
    key: tuple[str, ...]
    measures: tuple[str, ...]


_COUNTS = ("claim_count", "reversed_count", "gross_value", "reversed_value")
_TABLES = (
    _Table("pharmacy_totals", "daily_changes", ("npi",), _COUNTS),
    _Table("daily_totals", "daily_changes", ("claim_date", "npi"), _COUNTS),
    _Table(
        "monthly_totals", "pricing_changes", ("month", "ndc", "npi"), ("claim_count", "total_price", "total_quantity")
    ),
)


def collect_changes(db: Connection) -> None:
    SQL.run(db, "collect_changes")


def add_changes(db: Connection, revision: int) -> None:
    for table in _TABLES:
        SQL.run(
            db,
            "close_totals",
            revision=revision,
            totals=sql.Identifier(table.name),
            closed=sql.Identifier(f"{table.name}_closed"),
            source=sql.Identifier(table.source),
            key=identifiers(table.key),
            measures=identifiers(table.measures),
        )
        SQL.run(db, f"open_{table.name}", revision=revision)
