"""Take the content out of purged files' invalid records. Their digests stay, since resolutions name them."""

import json
from uuid import UUID

from hippo.db.statements import Connection, Statements
from hippo.sources.id_key import IdKey
from hippo.storage import Store

SQL = Statements(__file__)


def redact(db: Connection, store: Store, hashes: list[str]) -> None:
    resolved = SQL.column(db, "resolved_in_feeds", hashes=hashes)
    unkeyed = {new: old for old, new in keyed_digests(db, store, resolved).items()} if resolved else {}
    SQL.run(db, "redact", hashes=hashes, unkeyed=json.dumps(unkeyed))


def keyed_digests(db: Connection, store: Store, ids: list[UUID]) -> dict[str, str]:
    """For each variant of these IDs, maps its digest from before journal 3, which encrypts feeds' IDs, to today's."""
    key = IdKey.of(store)
    named = SQL.column(db, "ids_in_fields", ids=ids)
    unkeyed = {text: str(UUID(bytes=key.decrypt(UUID(text).bytes))) for text in named}
    return {row["old"]: row["new"] for row in SQL.all(db, "digests", ids=ids, unkeyed=json.dumps(unkeyed))}
