"""What the functions of `hippo.audit` return: plain dictionaries, of these shapes."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID

from hippo.ledger.entry import EventKind
from hippo.ledger.summary import Changes, Figures

Status = Literal["active", "reversed", "out_of_scope", "conflicted", "invalid", "unknown"]


class Metrics(Figures):
    export_path: str
    published_at: datetime
    fingerprint: str


class FeedStatus(Figures):
    feed: str
    feed_file: str | None
    files: int
    last_delivery_at: datetime | None
    expect_every_hours: int | None
    due_at: datetime | None
    overdue: bool


class Feeds(TypedDict):
    revision: int
    feeds: list[FeedStatus]


class Revision(Figures):
    published_at: datetime
    cause: str
    accepted_anomalies: bool
    fingerprint: str
    actor: str
    reason: str | None
    changes: Changes


class Revisions(TypedDict):
    revisions: list[Revision]


class Movement(TypedDict):
    cause: str
    claims: int
    value: Decimal


class Bridge(TypedDict):
    from_revision: int
    to_revision: int
    month: str | None
    from_claims: int
    to_claims: int
    from_value: Decimal
    to_value: Decimal
    causes: list[Movement]


class Variant(TypedDict):
    variant: int
    valid: bool
    reason: str | None
    digest: str
    since_revision: int
    paths: list[str]
    fields: dict[str, str]


class Conflict(TypedDict):
    kind: EventKind
    id: UUID
    variants: list[Variant]


class Conflicts(TypedDict):
    revision: int
    count: int
    conflicts: list[Conflict]


class Occurrence(TypedDict):
    kind: EventKind
    feed: str
    partner_id: str | None
    path: str
    sha256: str
    position: int
    line: int | None
    admitted_in: int
    withdrawn: bool
    reason: str | None
    fields: dict[str, str]
    other_paths: list[str]


class Explanation(TypedDict):
    id: UUID
    kind: EventKind | None
    revision: int
    status: Status
    occurrences: list[Occurrence]
    reverts: list[dict[str, Any]]
    history: list[dict[str, Any]]


class NamedFile(TypedDict):
    path: str
    sha256: str


class Decision(Figures):
    new_revision: bool
    changes: Changes
    file: NotRequired[NamedFile]  # the one that `withdraw` took the path to mean


class Verification(TypedDict):
    ok: bool
    revision: int
    problems: list[str]
    repaired: list[str]


class Rebuilt(Figures):
    restored_revisions: int
