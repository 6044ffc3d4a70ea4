"""QA of a rate build's tables, and of our own ledger: checks, comparisons and reports."""
