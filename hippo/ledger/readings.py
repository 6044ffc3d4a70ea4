"""A `Reading` is a retained file together with the rules that parse it. The ledger publishes these, not paths."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from hippo.db.statements import Connection, Row, Statements
from hippo.errors import IntegrityError
from hippo.ledger.entry import CONTRACT_1, AdmittedFile
from hippo.request import Kind
from hippo.sources import remains, retained
from hippo.sources.batch import File
from hippo.sources.rules import Rules, contract_1
from hippo.storage import Store

SQL = Statements(__file__)


class Reading(NamedTuple):
    id: int
    kind: Kind
    sha256: str
    size: int
    path: str
    rules: str
    feed: str


def register(db: Connection, files: list[Row]) -> list[int]:
    """The IDs of readings given by kind, sha256, size, rules and feed, in the same order."""
    described = json.dumps(files)
    if None in (ids := SQL.column(db, "find", files=described)):
        SQL.run(db, "add", files=described)
        return SQL.column(db, "find", files=described)
    return ids


def of_journal(db: Connection, admitted: list[AdmittedFile]) -> list[Reading]:
    ids = register(db, [file.model_dump() for file in admitted])
    return [
        Reading(id_, file.kind, file.sha256, file.size, file.read_as or file.path, file.rules, file.feed)
        for id_, file in zip(ids, admitted, strict=True)
    ]


def for_journal(db: Connection, readings: list[Reading]) -> list[AdmittedFile]:
    staged_as = {row["id"]: row["read_as"] for row in SQL.all(db, "read_as", ids=[each.id for each in readings])}
    return [
        AdmittedFile(**each._asdict(), read_as=None if staged_as[each.id] == each.path else staged_as[each.id])
        for each in readings
    ]


def describe(db: Connection, ids: list[int]) -> dict[str, int]:
    """The readings by their hash, kind and rules, which are the same in a rebuilt ledger."""
    return {row["name"]: row["id"] for row in SQL.all(db, "describe", ids=ids)}


def never_admitted(db: Connection, readings: list[Reading]) -> list[Reading]:
    """Those that no revision has published. The records of the others are in the database already."""
    earlier = set(SQL.column(db, "once_admitted", ids=[each.id for each in readings]))
    return [each for each in readings if each.id not in earlier]


def retain_rules(store: Store, rules: Iterable[Rules]) -> None:
    for each in set(rules):
        if store.read(retained.key(each.sha256)) != each.text.encode():
            store.write(retained.key(each.sha256), each.text.encode())


def load_rules(store: Store, name: str) -> Rules:
    if name == CONTRACT_1:
        return contract_1()
    text = store.read(retained.key(name))
    if text is None or hashlib.sha256(text).hexdigest() != name:
        raise IntegrityError(
            f"The retained rules {store.url(retained.key(name))} are missing or have changed. Every home and worker "
            "of a ledger needs the same HIPPO_RETAINED_URL. If this is the right store, restore them from a backup."
        )
    return Rules.parse(text.decode())


def with_rules(store: Store, readings: list[Reading]) -> list[File]:
    rules = {name: load_rules(store, name) for name in {each.rules for each in readings}}
    return [File(each.id, each.kind, each.sha256, each.size, each.path, rules[each.rules]) for each in readings]


def require_retained(store: Store, admitted: Iterable[AdmittedFile]) -> None:
    """Refuse a store that lacks these files, since their journal entry could not be replayed from it."""
    stored = retained.hashes(store) | {CONTRACT_1}
    lacking = [file for file in admitted if not {file.sha256, file.rules} <= stored]
    purged = remains.hashes(store) if lacking else set()
    if paths := [file.path for file in lacking if not (file.sha256 in purged and file.rules in stored)]:
        raise IntegrityError(
            f"The retained store {store.url('')} lacks {len(paths):,} of the ledger's files, {paths[0]} among "
            "them. Every home and worker of a ledger needs the same HIPPO_RETAINED_URL. If this is the right store, "
            "restore its files from a backup.",
            counts={"missing_files": len(paths)},
        )
