-- name: start
INSERT INTO runs (key, request) VALUES ({key}, {request}) ON CONFLICT (key) DO NOTHING;

-- name: get
SELECT id, key, request, freeze_order, skipped_files FROM runs WHERE key = {key};

-- name: manifest
SELECT
    files.id, kind, sha256, size, path,
    contract_version IS NOT NULL AS staged,
    EXISTS (SELECT FROM admissions WHERE file_id = files.id AND to_revision = open_end()) AS admitted,
    EXISTS (SELECT FROM withdrawals WHERE sha256 = files.sha256 AND to_revision = open_end()) AS withdrawn
FROM run_files JOIN files ON files.id = file_id
WHERE run_id = {run}
ORDER BY path, kind;

-- name: register
-- In a fixed order, so that two runs can't deadlock; known files first drop out, so that they use up no IDs.
INSERT INTO files (kind, sha256, size)
SELECT DISTINCT kind, sha256, size
FROM jsonb_to_recordset({files}::jsonb) AS file (kind text, sha256 text, size bigint)
WHERE NOT EXISTS (SELECT FROM files WHERE (kind, sha256) = (file.kind, file.sha256))
ORDER BY kind, sha256
ON CONFLICT DO NOTHING;

SELECT (SELECT id FROM files WHERE (kind, sha256) = (file ->> 'kind', file ->> 'sha256')) AS id
FROM jsonb_array_elements({files}::jsonb) WITH ORDINALITY AS given (file, place)
ORDER BY place;

-- name: published_revision
SELECT revision FROM publications WHERE run_id = {run};

-- name: new_revision
SELECT revision FROM quality.run_summaries WHERE run_key = {key} AND new_revision;

-- name: record_export
UPDATE runs SET export_path = {path} WHERE id = {run};

-- name: record_failure
-- A parallel step's passing trouble mustn't hide the failure that a retry would meet again.
UPDATE runs SET failed_step = {step}, error_type = {type}, error_message = {message}
WHERE key = {key} AND ({type} <> 'TransientError' OR coalesce(error_type, {type}) = {type} OR failed_step = {step});

-- name: outcome
SELECT status, runs.error_type, error_message FROM quality.run_summaries JOIN runs ON key = run_key WHERE key = {key};
