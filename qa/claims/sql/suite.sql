-- name: identity
SELECT ledger_id, fingerprint FROM ledger.revisions WHERE revision = {revision};

-- name: findings
SELECT kind, finding, detail, count FROM quality.summary ORDER BY kind, finding, detail;
