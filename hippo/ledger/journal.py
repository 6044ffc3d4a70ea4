"""The journal in the retained store: one entry a revision, from which `rebuild` restores the ledger.

An entry is written ahead, as `pending.json`, before its transaction commits, and under its final name after. So
whenever a crash comes, the store holds every committed revision, and a store that doesn't is not the ledger's.
"""

import re

from pydantic import ValidationError

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError
from hippo.ledger.entry import Entry, fingerprint
from hippo.storage import Store

SQL = Statements(__file__)
_FOLDER = "journal"
_PENDING = f"{_FOLDER}/pending.json"
_FINAL = re.compile(rf"{_FOLDER}/(\d+)-([0-9a-f]{{64}})\.json")


def key(revision: int, entry_fingerprint: str) -> str:
    return f"{_FOLDER}/{revision:08d}-{entry_fingerprint}.json"


def write_ahead(store: Store, entry_text: str) -> None:
    """Call under the publication lock, after `catch_up`."""
    store.write(_PENDING, entry_text.encode())


def discard_uncommitted(db: Connection, store: Store) -> None:
    """Blank what a failed transaction wrote ahead, or a later rebuild would apply it. Call under the lock."""
    pending = store.read(_PENDING)
    if pending and fingerprint(pending.decode(errors="replace")) not in fingerprints(db).values():
        store.write(_PENDING, b"")  # not a delete, which a bucket's policy may well forbid


def catch_up(db: Connection, store: Store) -> None:
    """Give a committed entry its final name. Refuse a store that belongs to another database."""
    if lacking := lost_revisions(db, store, settle=True):
        raise lost_entries_error(store, lacking)


def lost_revisions(db: Connection, store: Store, settle: bool = False) -> list[int]:
    """The committed revisions that the store doesn't hold, not even as written ahead."""
    lost = []
    for revision, named in sorted(_unjournalled(db, store)):
        pending = store.read(_PENDING) or b""
        if fingerprint(pending.decode(errors="replace")) == named:
            if settle:
                store.write(key(revision, named), pending)
        elif store.read(key(revision, named)) is None:  # another process may have renamed it meanwhile
            lost.append(revision)
    return lost


def restore(db: Connection, store: Store, revision: int) -> str:
    """Returns the entry's key."""
    text = SQL.one(db, "entry", revision=revision)["entry"]
    store.write(written := key(revision, fingerprint(text)), text.encode())
    return written


def committed_entries(db: Connection) -> list[str]:
    return SQL.column(db, "entries")


def require_replayed(db: Connection, store: Store) -> None:
    """Raise if the journal is ahead of the database, as after an interrupted rebuild."""
    _unjournalled(db, store)


def _unjournalled(db: Connection, store: Store) -> set[tuple[int, str]]:
    # List first: whatever was journalled by then had been committed, so the query sees it.
    journalled = _listed(store)
    committed = set(fingerprints(db).items())
    if unknown := journalled - committed:
        latest = max(revision for revision, _ in unknown)
        if committed - journalled and min(unknown)[0] <= len(committed):
            raise another_ledger_error(store)
        raise IntegrityError(
            f"The journal in {store.url(_FOLDER)} reaches revision {latest}, and the database only {len(committed)}. "
            "Run `hippo rebuild` to restore the rest. For a new ledger, use another HIPPO_HOME.",
            counts={"journal_revision": latest, "database_revision": len(committed)},
        )
    return committed - journalled


def lost_entries_error(store: Store, revisions: list[int]) -> IntegrityError:
    which = f"revision {revisions[0]}" + (f" and {len(revisions) - 1:,} more" if revisions[1:] else "")
    return IntegrityError(
        f"The journal in {store.url(_FOLDER)} lacks {which} of this database, so that is not this ledger's whole "
        "retained store. Every home and worker of a ledger needs the same one: set HIPPO_RETAINED_URL. If it is the "
        "right store and has lost entries, restore them from a backup or with `hippo verify --repair`.",
        counts={"lost_entries": len(revisions)},
    )


def another_ledger_error(store: Store) -> IntegrityError:
    return IntegrityError(
        f"The journal in {store.url(_FOLDER)} belongs to another ledger than this database. Give each ledger its own "
        "HIPPO_HOME or HIPPO_RETAINED_URL, or run `hippo rebuild` on an empty database."
    )


def fingerprints(db: Connection) -> dict[int, str]:
    return {row["revision"]: row["fingerprint"] for row in SQL.all(db, "fingerprints")}


def read(store: Store) -> list[str]:
    """Every entry's text, from revision 1, with the chain of fingerprints checked."""
    texts: list[str] = []
    previous = None
    for revision, named in sorted(_listed(store)):
        text = (store.read(key(revision, named)) or b"").decode(errors="replace")
        if fingerprint(text) != named:
            raise IntegrityError(f"{store.url(key(revision, named))} has changed. Restore it from a backup.")
        if parse(text).previous_fingerprint != previous:
            raise IntegrityError(
                f"{store.url(_FOLDER)} lacks the entry before revision {revision}. Restore it from a backup."
            )
        texts.append(text)
        previous = named
    pending = (store.read(_PENDING) or b"").decode(errors="replace")
    if pending and parse(pending).previous_fingerprint == previous:
        texts.append(pending)
    elif pending and parse(pending).revision > len(texts):
        raise IntegrityError(f"{store.url(_FOLDER)} lacks revision {len(texts) + 1}. Restore it from a backup.")
    return texts


def parse(entry_text: str) -> Entry:
    try:
        return Entry.model_validate_json(entry_text)
    except ValidationError:
        raise IntegrityError(
            "A journal entry is damaged, or was written by a newer Hippo. Restore it from a backup, or upgrade Hippo."
        ) from None


def _listed(store: Store) -> set[tuple[int, str]]:
    return {(int(name[1]), name[2]) for item in store.list(_FOLDER) if (name := _FINAL.fullmatch(item.key))}
