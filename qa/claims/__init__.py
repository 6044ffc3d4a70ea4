"""The `claims` suite: QA of a published revision of our own ledger."""
