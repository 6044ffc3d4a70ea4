-- name: figures
SELECT
    revision, in_scope_claims, out_of_scope_claims, canonical_reverts, reversed_claims, non_reversed_claims,
    gross_value, non_reversed_value, reversal_rate, invalid_records, conflicted_ids
FROM analytics.dataset_status
WHERE revision = {revision};

-- name: changes
SELECT changes FROM revisions WHERE revision = {revision};

-- name: run
SELECT key AS run_key, revision, new_revision, quarantined, export_path, freeze_notes || notes AS notes
FROM runs JOIN publications ON run_id = runs.id
WHERE key = {key};

-- name: movements
SELECT
    to_char(month_of(claim_date), 'YYYY-MM') AS month, feed,
    sum(claims - reversed_claims)::bigint AS claims, sum(gross_value - reversed_value) AS value
FROM movements
WHERE revision = {revision} AND in_scope
GROUP BY 1, 2
HAVING (sum(claims - reversed_claims), sum(gross_value - reversed_value)) <> (0, 0)
ORDER BY 1, 2;

-- name: rejects
SELECT path, kind, code AS reason, field, records
FROM unnest({ids}::integer[], {paths}::text[]) AS file (file_id, path) JOIN file_counts USING (file_id)
WHERE invalid AND file_id NOT IN (  -- a file that is replaced as it comes
    SELECT file_id FROM admissions WHERE to_revision = open_end() EXCEPT SELECT file_id FROM counted_files WHERE to_revision = open_end()
)
ORDER BY path COLLATE "C", records DESC, kind, code, field;

-- name: findings
SELECT kind, finding, detail, count FROM quality.summary ORDER BY kind, finding, detail;

-- name: record_findings
-- The findings about records. Those about reverts' targets would cost a pass over all reverts.
SET LOCAL hippo.revision = {revision};
SELECT * FROM quality.record_findings WHERE finding NOT IN ('files', 'valid_records') ORDER BY kind, finding, detail;
