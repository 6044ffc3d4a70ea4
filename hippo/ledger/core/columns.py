"""The column lists of `hippo.model`, as placeholders for SQL."""

from psycopg import sql

from hippo.db.statements import identifiers, listed
from hippo.model import CONTENT, MONEY, OPTIONAL_FIELDS, RECORD, STATE, Column, names

_OF_THE_ROW = {"id", "ordered_at", "sequence", "paid_date"}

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
}

_DUCKDB_TYPES = {"json": "VARCHAR", "money": "DECIMAL(20, 6)", "decimal": "DECIMAL(20, 6)", "timestamp": "TIMESTAMPTZ"}


def declared(columns: tuple[Column, ...]) -> sql.Composable:
    """For DuckDB's CREATE TABLE."""
    return sql.SQL(", ").join(
        sql.Identifier(column.name) + sql.SQL(" " + _DUCKDB_TYPES.get(column.type, column.type)) for column in columns
    )
