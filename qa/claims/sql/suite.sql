-- name: identity
SELECT ledger_id, fingerprint FROM ledger.revisions WHERE revision = {revision};
