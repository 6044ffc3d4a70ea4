"""The claims ledger, as plain typed functions. `hippo.pipeline` and `hippo.audit` are the way in."""
