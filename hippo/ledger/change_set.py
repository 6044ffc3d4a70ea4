"""What one revision changes, in temporary tables. `sql/change_set.sql` declares them all."""

from psycopg import sql

from hippo.db.statements import Connection, Statements, identifiers
from hippo.ledger.entry import EventKind

SQL = Statements(__file__)

# Two records of an ID are the same variant when these agree.
_IDENTITY = {
    "claims": ("npi", "ndc", "price", "quantity", "timestamp", "attributes", "match_key", "ordered_at"),
    "reverts": ("claim_id", "timestamp", "match_key", "amount"),
}


def start(db: Connection) -> None:
    SQL.run(db, "declare")


def names_for(kind: EventKind) -> dict[str, object]:
    """For the statements that are written once for claims and reverts."""
    return {
        "kind": kind,
        "canonical": sql.Identifier(kind),
        "further": sql.Identifier(f"further_{kind}"),
        "records": sql.Identifier(f"{kind.removesuffix('s')}_records"),
        **{table: sql.Identifier(f"{kind}_{table}") for table in ("again", "opening", "closing")},
        "columns": identifiers(("id", "file_id", "line", "feed", "partner_id", *_IDENTITY[kind])),
        "old_values": identifiers(_IDENTITY[kind], "old"),
        "new_values": identifiers(_IDENTITY[kind], "new"),
    }
