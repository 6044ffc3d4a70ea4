"""Free the lake's files that no kept revision and no Iceberg snapshot needs."""

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.jsonable import json_text
from hippo.lake import catalog
from hippo.lake.files import open_lake
from hippo.settings import Settings

SQL = Statements(__file__)


def prune_lake(settings: Settings, revisions: set[int]) -> list[int]:
    """The latest revision stays too. Returns the sizes of the files that went."""
    with open_lake(settings, alone=True) as lake:
        revisions = revisions | {SQL.one(lake.db, "latest")["revision"]}
        kept = {file for revision in revisions for file in lake.needed(revision)}
        in_use = {file.key for file in kept} | catalog.expire(lake, revisions)
        with transaction(settings) as db:  # first, so that `verify` doesn't miss them after a crash
            SQL.run(db, "forget", kept=json_text([file._asdict() for file in kept]))
        unused = [item for item in lake.store.list(lake.folder) if item.key not in in_use]
        for item in unused:
            lake.store.delete(item.key)
    return [item.size for item in unused]
