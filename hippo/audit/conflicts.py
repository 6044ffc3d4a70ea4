"""The open conflicts, and their variants."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import cast
from uuid import UUID

from hippo.audit.results import Conflict, Conflicts
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements
from hippo.ledger import summary
from hippo.settings import Settings

SQL = Statements(__file__)
_OF_CONFLICT = ("kind", "id", "feed", "partner_id")


def conflicts(settings: Settings, limit: int | None = None) -> Conflicts:
    """The first `limit` conflicts, by default all, and the count of all."""
    with streamed_conflicts(settings, limit) as (revision, count, found):
        return {"revision": revision, "count": count, "conflicts": list(found)}


@contextmanager
def streamed_conflicts(settings: Settings, limit: int | None = None) -> Iterator[tuple[int, int, Iterator[Conflict]]]:
    """The revision, the count, and the conflicts one at a time."""
    revision = summary.existing_revision(settings, None)
    with transaction(settings, revision=revision) as db:
        yield revision, summary.figures(db, revision)["conflicted_ids"], open_conflicts(db, limit=limit)


def open_conflicts(db: Connection, event_id: UUID | None = None, limit: int | None = None) -> Iterator[Conflict]:
    with db.cursor("variants") as variants:
        variants.itersize = 2_000
        variants.execute(SQL.compose("variants", id=event_id, limit=limit))
        for conflict, rows in groupby(variants, key=lambda row: {name: row.pop(name) for name in _OF_CONFLICT}):
            yield cast(Conflict, {**conflict, "variants": list(rows)})
