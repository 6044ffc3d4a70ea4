-- name: start
INSERT INTO runs (key, request, unannounced) VALUES ({key}, {request}, ARRAY['alerts']) ON CONFLICT (key) DO NOTHING;

-- name: get
SELECT id, key, request, freeze_order, files, skipped_files FROM runs WHERE key = {key};

-- name: manifest
SELECT
    coalesce(published.id, file.id) AS id, kind, sha256, size, path, coalesce(published.rules, file.rules) AS rules, feed,
    published.id IS NOT NULL OR valid_records IS NOT NULL AS staged, published.id IS NOT NULL AS admitted,
    EXISTS (SELECT FROM withdrawals WHERE sha256 = file.sha256 AND to_revision = open_end()) AS withdrawn
FROM run_files
JOIN files AS file ON file.id = file_id
LEFT JOIN LATERAL (
    SELECT id, rules FROM files AS same_bytes
    WHERE (sha256, kind, feed) = (file.sha256, file.kind, file.feed)
      AND EXISTS (SELECT FROM admissions WHERE file_id = same_bytes.id AND to_revision = open_end())
      AND (id = file.id OR feed = 'default' OR NOT {reread} OR sha256 IN (SELECT sha256 FROM purges))
    LIMIT 1
) AS published ON true
WHERE run_id = {run}
ORDER BY path, kind, feed;

-- name: published_revision
SELECT revision FROM publications WHERE run_id = {run};

-- name: new_revision
SELECT revision FROM quality.run_summaries WHERE run_key = {key} AND new_revision;

-- name: record_unreadable
INSERT INTO unreadable_files (run_id, file_id, reason)
SELECT id, failed.* FROM runs, unnest({ids}::integer[], {reasons}::text[]) AS failed WHERE key = {key}
ON CONFLICT DO NOTHING;

-- name: unreadable_files
SELECT file_id, reason FROM unreadable_files WHERE run_id = {run};

-- name: record_preview
UPDATE runs SET preview = json_build_object('summary', {summary}::json, 'error', {error}::json) WHERE id = {run};

-- name: preview
SELECT preview -> 'summary' AS summary, preview -> 'error' AS error FROM runs WHERE key = {key} AND preview IS NOT NULL;

-- name: dry_run
SELECT dry_run FROM quality.run_summaries WHERE run_key = {key} AND dry_run;

-- name: record_export
UPDATE runs SET export_path = {path} WHERE id = {run};

-- name: record_failure
-- A parallel step's transient error must not hide an error that a retry would meet again.
UPDATE runs SET failed_step = {step}, error_type = {type}, error_message = {message}
WHERE key = {key} AND ({type} <> 'TransientError' OR coalesce(error_type, {type}) = {type} OR failed_step = {step});

-- name: outcome
SELECT status, runs.error_type, error_message FROM quality.run_summaries JOIN runs ON key = run_key WHERE key = {key};
