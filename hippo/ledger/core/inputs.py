"""Record what a change says: which files count, the pharmacy list, resolutions and closes."""

from typing import NamedTuple

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError, NoPharmacies
from hippo.ledger import file_groups
from hippo.ledger.entry import Change
from hippo.storage import Store

SQL = Statements(__file__)


class Inputs(NamedTuple):
    new_files: list[int]  # admitted for the first time, so that their rows are still staged
    relisted: bool  # whether the pharmacy list changed


def record(db: Connection, store: Store, revision: int, change: Change) -> Inputs:
    files = SQL.one(db, "record", revision=revision, change=change.model_dump_json())
    if len(files["new"]) + files["returning"] != len(change.admitted):
        raise IntegrityError(f"Revision {revision} admits a file that is not staged. Run again.")
    if change.admitted or change.withdrawn:
        file_groups.count_last_files(db, store, revision)
    return Inputs(files["new"], _apply_snapshot(db, revision))


def _apply_snapshot(db: Connection, revision: int) -> bool:
    files = SQL.one(db, "snapshot_files", revision=revision)
    if files["only_nadac"] or (files["now"] and files["now"] == files["before"]):
        return False
    if not SQL.one(db, "replace_pharmacies", revision=revision, files=files["now"])["any"]:
        raise NoPharmacies(
            "The ledger would have an empty pharmacy list, so nothing was published. "
            "Pass --pharmacy-dir with a file that has the columns npi and chain."
        )
    return bool(files["before"])
