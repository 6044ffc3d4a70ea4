-- name: next_order
SELECT nextval('freeze_order') AS freeze_order;

-- name: seen
SELECT path, version, sha256 FROM seen_sources WHERE path IN (SELECT unnest({paths}::text[]));

-- name: claim_run
UPDATE runs SET freeze_order = {order}, skipped_files = {skipped} WHERE id = {run} AND freeze_order IS NULL RETURNING id;

-- name: add_files
INSERT INTO run_files (run_id, file_id, path) SELECT {run}, * FROM unnest({ids}::integer[], {paths}::text[]);

-- name: remember
INSERT INTO seen_sources (path, version, sha256)
SELECT DISTINCT ON (path) path, version, sha256
FROM jsonb_to_recordset({files}::jsonb) AS file (path text, version text, sha256 text)
WHERE version IS NOT NULL
ORDER BY path
ON CONFLICT (path) DO UPDATE SET version = excluded.version, sha256 = excluded.sha256;
