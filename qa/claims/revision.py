"""The subject of the claims suite."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from psycopg.sql import Composed

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.settings import Settings
from qa.config import Config, Rule
from qa.flags import Segment
from qa.results import Row
from qa.tables.base import QueryRefused, Table
from qa.tables.postgres import PostgresTable
from qa.wording import label

SQL = Statements(__file__)
# They name a business. Any other column may narrow a segment down to one fill.
_NAMEABLE = {"chain", "npi"}


@dataclass
class Revision:
    settings: Settings
    config: Config
    db: Connection  # the writer's, with the views on this revision
    published: Row
    findings: list[Row]

    @property
    def number(self) -> int:
        return self.published["revision"]

    def query(self, rows: Composed) -> str:
        """A flag's query: a SELECT on the views, as of this revision."""
        return self._preamble + " ".join(rows.as_string(self.db).split())

    @property
    def _preamble(self) -> str:
        return f"SET hippo.revision = {self.number}; "

    @contextmanager
    def table_for(self, rule: Rule) -> Iterator[Table]:
        if not self.settings.has_reader:
            raise QueryRefused("It runs as the reader. Set HIPPO_READER_URL.")
        with transaction(self.settings, "reader", self.number, snapshot=True) as db:
            SQL.run(db, "read_only")
            table = PostgresTable(db, ["analytics", rule.view])
            table.preamble = self._preamble
            yield table

    def may_name(self, columns: list[str]) -> bool:
        return _NAMEABLE.issuperset(map(str.lower, columns))

    def segment(self, values: dict[str, str | None], finding: str) -> Segment:
        return Segment(name=", ".join(map(label, values.values())), finding=finding, place=values)
