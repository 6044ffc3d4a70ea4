-- name: identity
SELECT
    ledger_id, revision, fingerprint, published_at,
    (SELECT fingerprint FROM revisions WHERE revision = {revision} - 1) AS previous_fingerprint
FROM revisions
WHERE revision = {revision};

-- name: only_rules
-- Other rules are named by a hash, which doesn't tell their contract. A third contract needs its version in `files`.
SELECT bool_and(rules = {rules}) AS "only" FROM admissions JOIN files ON files.id = file_id WHERE from_revision <= {revision};
