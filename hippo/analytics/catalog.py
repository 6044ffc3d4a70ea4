"""`contracts/analytics.yaml`: each view's columns, their types, and its order."""

from psycopg import sql
from pydantic import BaseModel

from hippo import contracts

_DUCKDB_TYPES = {
    "boolean": "BOOLEAN",
    "code": "VARCHAR",
    "count": "BIGINT",
    "date": "DATE",
    "decimal": "DECIMAL(38,6)",
    "json": "VARCHAR",
    "rate": "DECIMAL(10,9)",
    "text": "VARCHAR",
    "timestamp": "TIMESTAMPTZ",
    "uuid": "UUID",
}


class Column(BaseModel):
    type: str
    description: str


class View(BaseModel):
    key: list[str]
    columns: dict[str, Column]

    @property
    def duckdb_types(self) -> dict[str, str]:
        return {name: _DUCKDB_TYPES[column.type] for name, column in self.columns.items()}

    def listed(self, template: str) -> sql.Composed:
        """The template for each column, with its `{name}` and its `{type}` in DuckDB."""
        return sql.SQL(", ").join(
            sql.SQL(template).format(name=sql.Identifier(name), type=sql.SQL(type_))
            for name, type_ in self.duckdb_types.items()
        )


class Catalog(BaseModel):
    version: int
    views: dict[str, View]


CATALOG = Catalog.model_validate(contracts.load("analytics.yaml"))
