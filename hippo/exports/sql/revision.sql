-- name: identity
SELECT
    ledger_id, revision, fingerprint, published_at,
    (SELECT fingerprint FROM revisions WHERE revision = {revision} - 1) AS previous_fingerprint
FROM revisions
WHERE revision = {revision};

-- name: findings
SELECT kind, finding, detail, count FROM quality.summary ORDER BY kind, finding, detail;
