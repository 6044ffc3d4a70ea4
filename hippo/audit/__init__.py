"""Explain the ledger, correct it, check it and restore it. Each function returns what its command prints as JSON."""

from hippo.audit.conflicts import conflicts, streamed_conflicts
from hippo.audit.decisions import resolve, withdraw
from hippo.audit.feeds import explain_in_feed, feed_status, feeds
from hippo.audit.history import diff, explain, metrics, revisions
from hippo.audit.rebuild import rebuild
from hippo.audit.verify import verify

__all__ = [
    "conflicts",
    "diff",
    "explain",
    "explain_in_feed",
    "feed_status",
    "feeds",
    "metrics",
    "rebuild",
    "resolve",
    "revisions",
    "streamed_conflicts",
    "verify",
    "withdraw",
]
