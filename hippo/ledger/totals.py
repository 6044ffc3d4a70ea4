"""Keep the totals behind the analytics views in step with the canonical claims."""

from typing import NamedTuple

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers

SQL = Statements(__file__)


class _Table(NamedTuple):
    name: str
    source: str
    key: tuple[str, ...]
    sort_key: str  # the key again, in the form that sorts fastest
    measures: tuple[str, ...]


_COUNTS = ("claim_count", "reversed_count", "gross_value", "reversed_value")
_PRICING = ("claim_count", "total_price", "total_quantity")
_TABLES = (
    _Table("pharmacy_totals", "daily_changes", ("npi",), "npi::bigint", _COUNTS),
    _Table("daily_totals", "daily_changes", ("claim_date", "npi"), "packed(claim_date, npi)", _COUNTS),
    _Table("monthly_totals", "pricing_changes", ("month", "ndc", "npi"), "packed(month, ndc), npi::bigint", _PRICING),
)


def collect_changes(db: Connection) -> None:
    SQL.run(db, "collect_changes")


def add_changes(db: Connection, revision: int) -> None:
    for table in _TABLES:
        SQL.run(
            db,
            "add_to_totals",
            revision=revision,
            totals=sql.Identifier(table.name),
            closed=sql.Identifier(f"{table.name}_closed"),
            source=sql.Identifier(table.source),
            key=identifiers(table.key),
            sort_key=sql.SQL(table.sort_key),
            any_key=_each("min({})", table.key),
            measures=identifiers(table.measures),
            sums=_each("add_up({})", table.measures),
        )


def _each(template: str, columns: tuple[str, ...]) -> sql.Composed:
    return sql.SQL(", ").join(sql.SQL(template).format(sql.Identifier(column)) for column in columns)
