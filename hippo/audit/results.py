"""What the functions of `hippo.audit` return: plain dictionaries, of these shapes."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID

from hippo.ledger.closes import MovedMonth
from hippo.ledger.entry import EventKind
from hippo.ledger.reconciliation import Terms, Undated
from hippo.ledger.summary import Changes, Figures

Status = Literal["active", "reversed", "replaced", "out_of_scope", "conflicted", "invalid", "unknown"]
CAUSES = (
    "new_claims",
    "late_claims",
    "reverts",
    "replacements",
    "adjustments",
    "conflicts",
    "resolutions",
    "withdrawals",
    "scope",
    "upgrade",
)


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
    accepted_open_items: bool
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


class BridgePart(TypedDict):
    key: str  # a feed, a chain, an NPI, an NDC or a kept column's value
    claims: int
    value: Decimal
    from_claims: int
    to_claims: int
    from_value: Decimal
    to_value: Decimal
    causes: list[Movement]


class Bridge(TypedDict):
    from_revision: int
    to_revision: int
    month: str | None
    from_claims: int
    to_claims: int
    from_value: Decimal
    to_value: Decimal
    causes: list[Movement]
    by: NotRequired[str]
    parts: NotRequired[list[BridgePart]]  # the largest move first
    csv_path: NotRequired[str]


class ClosedMonth(TypedDict):
    """`contracts/analytics.yaml` describes these under `closed_months`."""

    closed_revision: int
    closed_at: datetime
    closed_claims: int
    current_claims: int
    adjustment_claims: int
    closed_value: Decimal
    current_value: Decimal
    adjustment_value: Decimal


class MonthFigures(TypedDict):
    revision: int
    month: str
    feed: NotRequired[str]
    in_scope_claims: int
    out_of_scope_claims: int
    reversed_claims: int
    non_reversed_claims: int
    gross_value: Decimal
    non_reversed_value: Decimal
    reversal_rate: Decimal | None
    closed: ClosedMonth | None


class Close(MonthFigures):
    new_revision: bool
    export_path: str | None
    reconciliation: Terms
    undated: Undated
    accepted_open_items: bool


class Reconciliation(Terms):
    revision: int
    feed: str | None
    file: str | None
    month: str | None
    basis: str
    amount: str
    undated: Undated
    files: list[dict[str, Any]]  # each one's `path`, and its own terms
    quarantined: list[str]  # paths, of any feed; their rows are in none of the terms
    expected: NotRequired[Decimal]
    gap: NotRequired[Decimal]
    csv_path: NotRequired[str]


class Adjustment(Movement):
    id: UUID
    feed: str
    revision: int
    file: str
    partner_id: str | None


class Adjustments(ClosedMonth):
    revision: int
    month: str
    causes: list[Movement]
    count: int
    csv_path: NotRequired[str]
    adjustments: list[Adjustment]


class Reject(TypedDict):
    path: str
    line: int | None  # null in a file that an earlier release read
    position: int
    feed: str
    kind: str
    partner_id: str | None
    reasons: dict[str, str]  # by field
    published: bool
    amount: Decimal | None  # its price, where that can be read


class MalformedFile(TypedDict):
    path: str
    reason: str


class Rejects(TypedDict):
    count: int
    value: Decimal
    malformed: list[MalformedFile]
    quarantined: list[MalformedFile]
    csv_path: NotRequired[str]
    rejects: list[Reject]


class Variant(TypedDict):
    variant: int
    valid: bool
    reason: str | None
    digest: str
    since_revision: int
    paths: list[str]
    amount: Decimal | None  # negative for a reversal
    fields: dict[str, str]


class Conflict(TypedDict):
    kind: EventKind
    id: UUID
    feed: str
    partner_id: str | None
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
    replaced: bool  # a later file counts in place of this one
    reason: str | None
    fields: dict[str, str]
    other_paths: list[str]


class NamedClaim(TypedDict):
    id: UUID
    partner_id: str | None


class Explanation(TypedDict):
    id: UUID
    kind: EventKind | None
    revision: int
    status: Status
    occurrences: list[Occurrence]
    reverts: list[dict[str, Any]]
    cancels: NamedClaim | None  # null unless it is a reversal that took effect
    rows: list[dict[str, Any]]  # all the rows of the same claim, in netting order
    history: list[dict[str, Any]]


class NamedFile(TypedDict):
    path: str
    sha256: str


class Decision(Figures):
    new_revision: bool
    changes: Changes
    moved_months: list[MovedMonth]
    notes: list[str]
    file: NotRequired[NamedFile]  # the one that `withdraw` or `prefer` took the path to mean
    resolutions: NotRequired[int]  # that `prefer` made or undid


class PurgedFile(NamedFile):
    published: bool
    retained_at: datetime | None


class Purge(TypedDict):
    dry_run: bool
    revision: int | None  # None in a dry run, and where nothing was ever published
    new_revision: bool
    files: list[PurgedFile]
    notes: list[str]


class Verification(TypedDict):
    ok: bool
    revision: int
    problems: list[str]
    repaired: list[str]


class Rebuilt(Figures):
    restored_revisions: int
    notes: list[str]
