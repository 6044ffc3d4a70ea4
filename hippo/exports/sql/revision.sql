-- name: identity
SELECT
    ledger_id, revision, fingerprint, published_at,
    (SELECT fingerprint FROM revisions WHERE revision = {revision} - 1) AS previous_fingerprint
FROM revisions
WHERE revision = {revision};
