-- name: of_files
-- Null for a file whose records were not left in the store.
SELECT DISTINCT key
FROM files LEFT JOIN unnest(batches) AS key ON true
WHERE id = ANY({ids}::integer[]) AND (valid_records > 0 OR batches <> '{{}}') IS NOT FALSE AND kind <> 'pharmacies';

-- name: used_up
SELECT unnest(batches) FROM files WHERE id = ANY({ids}::integer[])
EXCEPT
SELECT unnest(batches) FROM files WHERE id NOT IN (SELECT file_id FROM admissions) AND valid_records > 0;

-- name: awaited
SELECT unnest(batches) FROM files
WHERE valid_records > 0 AND id NOT IN (SELECT file_id FROM admissions)
  AND sha256 NOT IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end())
  AND id IN (SELECT file_id FROM run_files JOIN runs ON runs.id = run_id WHERE started_at > now() - interval '7 days');
