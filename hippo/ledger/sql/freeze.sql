-- name: next_order
SELECT nextval('freeze_order') AS freeze_order;

-- name: seen
SELECT path, version, sha256 FROM seen_sources WHERE path IN (SELECT unnest({paths}::text[]));

-- name: claim_run
UPDATE runs SET freeze_order = {order}, files = {files}, skipped_files = {skipped}, freeze_notes = {notes}
WHERE id = {run} AND freeze_order IS NULL RETURNING id;

-- name: add_files
-- Most files in a folder are published already, so the manifest leaves them out. The exception is a file that had been
-- overwritten by a newer version, and now has its old content again.
INSERT INTO run_files (run_id, file_id, path)
SELECT {run}, file_id, path
FROM unnest({ids}::integer[], {paths}::text[]) AS listed (file_id, path) JOIN files AS file ON file.id = file_id
WHERE {whole} OR kind = 'pharmacies' OR NOT EXISTS (
    SELECT FROM paths JOIN files AS reading ON reading.id = paths.file_id JOIN admissions USING (file_id)
    WHERE paths.path = listed.path AND to_revision = open_end()
      AND (reading.sha256, reading.kind, reading.feed) = (file.sha256, file.kind, file.feed)
      AND (
          paths.file_id IN (SELECT file_id FROM counted_files WHERE to_revision = open_end())
          OR NOT EXISTS (SELECT FROM paths AS other WHERE other.path = listed.path AND other.file_id <> paths.file_id)
      )
    OFFSET 0
);

-- name: previous_run_unrecorded
-- It may have copied files into the store before it stopped.
SELECT id FROM runs WHERE id = (SELECT max(id) FROM runs WHERE id < {run}) AND freeze_order IS NULL;

-- name: remember
INSERT INTO seen_sources (path, version, sha256)
SELECT DISTINCT ON (path) path, version, sha256
FROM jsonb_to_recordset({files}::jsonb) AS file (path text, version text, sha256 text)
WHERE version IS NOT NULL
ORDER BY path
ON CONFLICT (path) DO UPDATE SET version = excluded.version, sha256 = excluded.sha256;
