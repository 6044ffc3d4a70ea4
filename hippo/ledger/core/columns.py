"""The column lists of `hippo.model`, as placeholders for SQL."""

from psycopg import sql

from hippo.db.statements import identifiers, listed
from hippo.model import CONTENT, MONEY, OPTIONAL_FIELDS, RECONCILED, RECORD, STATE, Column, names

_OF_THE_ROW = {"id", "ordered_at", "sequence", "paid_date"}
_DUCKDB_TYPES = {"json": "VARCHAR", "money": "DECIMAL(20, 6)", "decimal": "DECIMAL(20, 6)", "timestamp": "TIMESTAMPTZ"}


def _empty(columns: tuple[Column, ...]) -> sql.Composable:
    """A null of each column's type and name, for DuckDB."""
    return sql.SQL(", ").join(
        sql.SQL(f"NULL::{_DUCKDB_TYPES.get(it.type, it.type)} AS ") + sql.Identifier(it.name) for it in columns
    )


LISTS: dict[str, sql.Composable] = {
    "record": identifiers(names(RECORD)),
    "state": identifiers(names(STATE)),
    "content": identifiers(names(CONTENT)),
    "content_but_attributes": identifiers(name for name in names(CONTENT) if name != "attributes"),
    "claim_values": identifiers(name for name in names(CONTENT) if name not in _OF_THE_ROW),
    "required": identifiers(
        column.name for column in CONTENT if column not in OPTIONAL_FIELDS and column.name != "attributes"
    ),
    "optional": identifiers(names(OPTIONAL_FIELDS)),
    "money": identifiers(MONEY),
    "money_names": listed(MONEY),
    "empty_record": _empty(RECORD),
    "empty_state": _empty(STATE),
    "empty_reconciled": _empty(RECONCILED),
}
