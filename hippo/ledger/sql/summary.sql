-- name: figures
SELECT
    revision, in_scope_claims, out_of_scope_claims, canonical_reverts, reversed_claims, non_reversed_claims,
    gross_value, non_reversed_value, reversal_rate, invalid_records, conflicted_ids
FROM analytics.dataset_status
WHERE revision = {revision};

-- name: changes
SELECT changes FROM revisions WHERE revision = {revision};

-- name: run
SELECT key AS run_key, revision, new_revision, export_path, freeze_notes || notes AS notes
FROM runs JOIN publications ON run_id = runs.id
WHERE key = {key};

-- name: findings
SELECT kind, finding, detail, count FROM quality.summary ORDER BY kind, finding, detail;

-- name: record_findings
-- The findings about records. Those about reverts' targets would cost a pass over all reverts.
SET LOCAL hippo.revision = {revision};
SELECT * FROM quality.record_findings WHERE finding NOT IN ('files', 'valid_records') ORDER BY kind, finding, detail;
