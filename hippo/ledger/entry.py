"""A revision as the journal holds it. Applying the entries in order, to the retained bytes, gives the whole ledger."""

import hashlib
from datetime import datetime
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from hippo.ledger.tables import EventKind
from hippo.request import Kind

Cause = Literal["run", "withdraw", "undo_withdraw", "resolve", "undo_resolve"]


class AdmittedFile(BaseModel):
    kind: Kind
    sha256: str
    size: int
    path: str
    contract_version: int


class WithdrawnFile(BaseModel):
    sha256: str
    path: str


class Resolution(BaseModel):
    kind: EventKind
    id: UUID
    kept: str | None  # a variant's digest; None undoes the resolution
    considered: list[str] = []


class Change(BaseModel):
    """What a run or an operator does to the ledger."""

    cause: Cause
    reason: str | None = None
    run_key: str | None = None
    accepted_anomalies: bool = False
    admitted: list[AdmittedFile] = []
    withdrawn: list[WithdrawnFile] = []
    reinstated: list[str] = []  # hashes no longer withdrawn
    snapshot: list[str] = []  # hashes of the pharmacy files offered as the snapshot
    resolution: Resolution | None = None


class Totals(BaseModel):
    """The figures that are stored; `analytics.dataset_status` derives the others."""

    in_scope_claims: int = 0
    out_of_scope_claims: int = 0
    canonical_reverts: int = 0
    reversed_claims: int = 0
    gross_value: Decimal = Decimal(0)
    non_reversed_value: Decimal = Decimal(0)
    invalid_records: int = 0
    conflicted_ids: int = 0


class Entry(BaseModel):
    format: Literal[1] = 1
    ledger_id: UUID
    revision: int
    previous_fingerprint: str | None
    published_at: datetime
    actor: str
    change: Change
    totals: Totals


def fingerprint(entry_text: str) -> str:
    """Of the text as stored, so that no later change to these models can alter it."""
    return hashlib.sha256(entry_text.encode()).hexdigest()
