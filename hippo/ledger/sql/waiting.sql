-- name: of_files
-- Null for a file whose records were not left in the store.
SELECT DISTINCT key
FROM files LEFT JOIN unnest(batches) AS key ON true
WHERE id = ANY({ids}::integer[]) AND valid_records > 0 AND kind <> 'pharmacies';

-- name: used_up
SELECT unnest(batches) FROM files WHERE id = ANY({ids}::integer[])
EXCEPT
SELECT unnest(batches) FROM files WHERE id NOT IN (SELECT file_id FROM admissions) AND valid_records > 0;
