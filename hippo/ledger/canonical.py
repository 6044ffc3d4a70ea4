"""Store the versions that the judgement left in the `*_opening` and `*_closing` tables."""

from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)
LARGE_FIRST_LOAD = 100_000


def store_reverts(db: Connection, revision: int) -> None:
    SQL.run(db, "reverts", revision=revision)


def store_claims(db: Connection, revision: int, new_records: int) -> None:
    SQL.run(db, "close_claims", revision=revision)
    without_key = new_records > LARGE_FIRST_LOAD and SQL.one(db, "drop_key_if_first")["dropped"]
    SQL.run(db, "open_claims", revision=revision)
    if without_key:
        SQL.run(db, "add_key")
