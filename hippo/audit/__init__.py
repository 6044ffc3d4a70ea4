"""Explain the ledger, correct it, check it and restore it. Each function returns what its command prints as JSON."""

from hippo.audit.decisions import resolve, withdraw
from hippo.audit.history import conflicts, diff, explain, metrics, revisions
from hippo.audit.rebuild import rebuild
from hippo.audit.verify import verify

__all__ = ["conflicts", "diff", "explain", "metrics", "rebuild", "resolve", "revisions", "verify", "withdraw"]
