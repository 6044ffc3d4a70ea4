"""Store the versions that judging left in `*_opening` and `*_closing`, and list them in `*_changes`."""

from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)


def store(db: Connection, revision: int) -> None:
    # Reverts first: a claim's version says when it was reversed.
    for step in ("store_reverts", "carry_over_claims", "store_claims"):
        SQL.run(db, step, revision=revision)
