"""What a suite checks: a table of a rate build, or a revision of the ledger."""

from contextlib import AbstractContextManager
from typing import Protocol

from qa.config import Config, Rule
from qa.flags import Segment
from qa.tables.base import Table


class NotChecked(Exception):
    """A check lacks something optional. Its text becomes a note of the report."""


class Subject(Protocol):
    config: Config

    def table_for(self, rule: Rule) -> AbstractContextManager[Table]:
        """The table that a team's own check reads."""

    def may_name(self, columns: list[str]) -> bool:
        """Whether values of these columns may appear in flags, which reach logs and orchestrators."""

    def segment(self, values: dict[str, str | None], finding: str) -> Segment:
        """The segment where these columns have these values."""
