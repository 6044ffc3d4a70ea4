"""A revision as the journal holds it. Applying the entries in order to the retained files gives the whole ledger."""

import hashlib
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, model_validator

from hippo.request import Kind
from hippo.sources.rules import DEFAULT_FEED

CONTRACT_1 = "contract-1"  # the rules of format 1, whose entries name none

EventKind = Literal["claims", "reverts"]
Cause = Literal[
    "run", "withdraw", "undo_withdraw", "resolve", "undo_resolve", "close", "undo_close", "purge", "upgrade"
]
Fault = Literal["malformed", "held"]


class AdmittedFile(BaseModel):
    """A published file. It takes the place of the same content that its feed read under other rules."""

    kind: Kind
    sha256: str
    size: int
    path: str
    rules: str = CONTRACT_1  # the hash of its contract and mapping, which are retained like a file
    feed: str = DEFAULT_FEED
    read_as: str | None = None  # the name that decided its format, if it was first read under another


class WithdrawnFile(BaseModel):
    sha256: str
    path: str


class SetAside(BaseModel):
    """A file that a run can't publish, because it is malformed or held."""

    path: str
    sha256: str
    cause: Fault
    reason: str


class Resolution(BaseModel):
    kind: EventKind
    id: UUID
    kept: str | None  # a variant's digest; None undoes the resolution
    considered: list[str] = []


class OpenItem(BaseModel):
    cause: str
    rows: int
    value: Decimal


class Change(BaseModel):
    """What a run or an operator does to the ledger."""

    cause: Cause
    reason: str | None = None
    run_key: str | None = None
    accepted_anomalies: bool = False
    admitted: list[AdmittedFile] = []
    withdrawn: list[WithdrawnFile] = []
    purged: list[WithdrawnFile] = []
    reinstated: list[str] = []  # hashes no longer withdrawn
    snapshot: list[str] = []  # hashes of the pharmacy files offered as the snapshot
    resolutions: list[Resolution] = []
    preferred: str | None = None  # the hash of the file whose variants the resolutions keep
    month: date | None = None  # that is closed or reopened
    open_items: list[OpenItem] = []  # of the month, when it is closed
    accepted_open_items: bool = False
    quarantined: list[SetAside] = []  # for the record; they change nothing

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return stored | {"resolutions": [stored["resolution"]]} if stored.get("resolution") else stored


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
    format: Literal[1, 2, 3] = 3
    ledger_id: UUID
    revision: int
    previous_fingerprint: str | None
    published_at: datetime
    actor: str
    change: Change
    totals: Totals
    id_key: str | None = None  # the fingerprint of the secret behind the feeds' IDs


def fingerprint(entry_text: str) -> str:
    """Of the text as stored, so that no later change to these models can alter it."""
    return hashlib.sha256(entry_text.encode()).hexdigest()
