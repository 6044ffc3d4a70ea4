"""Explain the ledger, correct it, check it and restore it. Each function returns what its command prints as JSON."""

from hippo.audit.bridge import diff
from hippo.audit.conflicts import conflicts, streamed_conflicts
from hippo.audit.decisions import prefer, resolve, withdraw
from hippo.audit.feeds import explain_in_feed, feed_status, feeds, pseudonym
from hippo.audit.history import explain, metrics, revisions
from hippo.audit.months import adjustments, close, month_metrics, streamed_adjustments
from hippo.audit.prune import prune
from hippo.audit.purge import purge
from hippo.audit.rebuild import rebuild
from hippo.audit.reconciling import reconcile
from hippo.audit.rejects import rejects, streamed_rejects
from hippo.audit.verify import verify

__all__ = [
    "adjustments",
    "close",
    "conflicts",
    "diff",
    "explain",
    "explain_in_feed",
    "feed_status",
    "feeds",
    "metrics",
    "month_metrics",
    "prefer",
    "prune",
    "pseudonym",
    "purge",
    "rebuild",
    "reconcile",
    "rejects",
    "resolve",
    "revisions",
    "streamed_adjustments",
    "streamed_conflicts",
    "streamed_rejects",
    "verify",
    "withdraw",
]
