"""Free the lake's files that no kept revision and no Iceberg snapshot needs."""

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import TransientError
from hippo.jsonable import json_text
from hippo.lake import catalog
from hippo.lake.files import open_lake
from hippo.ledger.revise import latest_revision
from hippo.settings import Settings

SQL = Statements(__file__)


def prune_lake(settings: Settings, revisions: set[int], since: int, must: bool) -> list[int]:
    """Keeps these revisions, and all from `since` on. Returns the sizes of the files that went.

    While another command has the lake open it does nothing, or if it `must`, fails.
    """
    with open_lake(settings) as lake:
        if not lake.try_alone():
            if must:
                raise TransientError("The exports are pruned, but the lake is in use. Run `hippo prune` again later.")
            return []
        revisions = revisions | set(range(since, latest_revision(lake.db) + 1))
        kept = {file for revision in revisions for file in lake.needed(revision)}
        in_use = {file.key for file in kept} | catalog.expire(lake, revisions)
        with transaction(settings) as db:  # first, so that `verify` doesn't miss them after a crash
            SQL.run(db, "forget", kept=json_text([file._asdict() for file in kept]))
        unused = [item for item in lake.store.list(lake.folder) if item.key not in in_use]
        for item in unused:
            lake.store.delete(item.key)
    return [item.size for item in unused]
