-- name: identity
SELECT
    ledger_id, revision, fingerprint, published_at,
    (SELECT fingerprint FROM revisions WHERE revision = {revision} - 1) AS previous_fingerprint
FROM revisions
WHERE revision = {revision};

-- name: admitted_rules
SELECT rules FROM admissions JOIN files ON files.id = file_id WHERE from_revision <= {revision}
GROUP BY rules ORDER BY max(file_id) DESC;
