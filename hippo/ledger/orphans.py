"""Retained files that the database has no record of.

A rebuild knows only the files that were published, and a run can fail between copying its files and recording them.
"""

from hippo.db.statements import Connection, Statements
from hippo.sources import retained
from hippo.sources.rules import Rules
from hippo.storage import Store

SQL = Statements(__file__)
_RULES_START = b'{"contract":{'
_LONGEST_RULES = 2**22


def find(db: Connection, store: Store) -> list[str]:
    """Their hashes. Contracts and mappings, which lie in the same folder and hold no records, are left out."""
    unknown = retained.hashes(store) - set(SQL.column(db, "known_hashes"))
    return [sha256 for sha256 in sorted(unknown) if not _is_rules(store, sha256)]


def start_expiry(db: Connection, store: Store) -> int:
    """From now on they expire like other unpublished files. Returns how many had not been found before."""
    return len(SQL.column(db, "record", hashes=find(db, store)))


def _is_rules(store: Store, sha256: str) -> bool:
    try:
        with store.open(retained.key(sha256)) as stream:
            if (start := stream.read(len(_RULES_START))) != _RULES_START:
                return False
            Rules.parse((start + stream.read(_LONGEST_RULES)).decode())
    except (KeyError, ValueError):  # just deleted by another run, or a partner's JSON that begins the same way
        return False
    return True
