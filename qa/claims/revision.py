"""The subject of the claims suite."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from psycopg.sql import Composed

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError
from hippo.lake.tables import Tables, open_tables
from hippo.settings import Settings
from qa.config import Config, Rule
from qa.flags import Segment
from qa.results import Row
from qa.subject import NotChecked
from qa.tables.base import QueryRefused, Table
from qa.tables.postgres import PostgresTable
from qa.wording import label

SQL = Statements(__file__)
# They name a business. Any other column may narrow a segment down to one fill.
_NAMEABLE = {"chain", "npi"}
_LAKE_TABLES = ("claims", "pharmacy_daily", "ndc_pricing")


class LakeUnusable(NotChecked):
    """The database doesn't add up, so the lake refuses its records."""


@dataclass
class Revision:
    settings: Settings
    config: Config
    db: Connection  # the writer's, with the views on this revision
    published: Row
    findings: list[Row]
    _stack: ExitStack

    @cached_property
    def outcomes(self) -> dict[str, Row]:
        """For each kind, what became of its stored records."""
        return {row.pop("kind"): row for row in SQL.all(self.db, "outcomes", revision=self.number)}

    @cached_property
    def lake(self) -> Tables:
        try:
            return self._stack.enter_context(open_tables(self.settings, self.number, _LAKE_TABLES))
        except IntegrityError as error:
            raise LakeUnusable(str(error)) from None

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
