"""Record what a change says: which files count, the pharmacy list, resolutions and closes."""

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError, NoPharmacies
from hippo.ledger import file_groups
from hippo.ledger.entry import Change
from hippo.storage import Store

SQL = Statements(__file__)


def record(db: Connection, store: Store, revision: int, change: Change, file_ids: list[int]) -> None:
    """`file_ids` are those of the change's admitted files."""
    admitted = {"ids": file_ids, "paths": [file.path for file in change.admitted]}
    if SQL.one(db, "record", revision=revision, change=change.model_dump_json(), **admitted)["unstaged"]:
        raise IntegrityError(f"Revision {revision} admits a file that is not staged. Run again.")
    if change.admitted or change.withdrawn:
        file_groups.count_last_files(db, store, revision)

    before, now = (SQL.column(db, "snapshot_files", revision=number) for number in (revision - 1, revision))
    if (now and now == before) or SQL.one(db, "only_nadac")["only_nadac"]:
        return
    if not SQL.one(db, "replace_pharmacies", revision=revision, files=now)["any"]:
        raise NoPharmacies(
            "The ledger would have an empty pharmacy list, so nothing was published. "
            "Pass --pharmacy-dir with a file that has the columns npi and chain."
        )
