-- name: sample_mix
SELECT count(*) FILTER (WHERE is_sample) AS sample_files, count(*) FILTER (WHERE NOT is_sample) AS other_files
FROM admissions
JOIN files ON files.id = file_id,
LATERAL (SELECT sha256 = ANY({sample}::text[]) AS is_sample) AS origin
WHERE from_revision <= {revision} AND to_revision > {revision} AND valid_records + invalid_records > 0;

-- name: invalid_reasons
SELECT concat_ws(' ', sum(records), code, '(' || nullif(field, '') || ')')
FROM admissions JOIN file_notes USING (file_id)
WHERE from_revision = {revision} AND invalid
GROUP BY code, field
ORDER BY sum(records) DESC, code, field;
