"""Which tables and columns serve each kind, for the statements that are written once for all kinds."""

from typing import Literal

from psycopg import sql

from hippo.db.statements import identifiers
from hippo.request import Kind
from hippo.sources.contract import CONTRACT

EventKind = Literal["claims", "reverts"]
EVENT_KINDS: tuple[EventKind, ...] = ("reverts", "claims")
RECORDS: dict[Kind, str] = {"pharmacies": "pharmacy_records", "claims": "claim_records", "reverts": "revert_records"}


def names_for(kind: Kind) -> dict[str, object]:
    fields = list(CONTRACT.sources[kind].fields)
    scratch = ("opening", "closing", "contested", "candidates", "verdicts")
    return {
        "kind": kind,
        "records": sql.Identifier(RECORDS[kind]),
        "canonical": sql.Identifier(kind),
        "fields": identifiers(fields),
        "old_fields": identifiers(fields, "old"),
        "new_fields": identifiers(fields, "new"),
        **{table: sql.Identifier(f"{kind}_{table}") for table in scratch},
    }
