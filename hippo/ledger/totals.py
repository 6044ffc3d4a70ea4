"""Keep the totals by pharmacy in step with the canonical claims and reverts."""

from typing import NamedTuple

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers

SQL = Statements(__file__)


class _Table(NamedTuple):
    name: str
    source: str
    key: tuple[str, ...]
    measures: tuple[str, ...]  # a total ends when the first is zero


_COUNTS = ("claim_count", "reversed_count", "gross_value", "reversed_value")
_TABLES = (
    _Table("pharmacy_totals", "pharmacy_changes", ("npi",), _COUNTS),
    _Table("revert_totals", "revert_changes", ("npi", "claim_status"), ("reverts", "before_claim", "repeats")),
)


def add_changes(db: Connection, revision: int) -> None:
    SQL.run(db, "collect_pharmacy_changes")
    SQL.run(db, "collect_revert_changes", revision=revision)
    for table in _TABLES:
        SQL.run(
            db,
            "replace_totals",
            revision=revision,
            totals=sql.Identifier(table.name),
            closed=sql.Identifier(f"{table.name}_closed"),
            source=sql.Identifier(table.source),
            key=identifiers(table.key),
            measures=identifiers(table.measures),
            count=sql.Identifier(table.measures[0]),
            sums=SQL.each("sum", table.measures),
        )
