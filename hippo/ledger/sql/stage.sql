-- name: lock_unstaged
SELECT id FROM files WHERE id = ANY({ids}::integer[]) AND contract_version IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: copy_valid
COPY {records} (file_id, position, {fields}) FROM STDIN

-- name: copy_invalid
COPY invalid_records (file_id, position, id, reason, field, fields) FROM STDIN

-- name: mark_staged
WITH staged AS (
    SELECT * FROM jsonb_to_recordset({results}::jsonb) AS result (id integer, valid bigint, invalid bigint, notes jsonb)
),
noted AS (
    INSERT INTO file_notes (file_id, code, field, invalid, records)
    SELECT staged.id, note.*
    FROM staged, jsonb_to_recordset(notes) AS note (code text, field text, invalid boolean, records bigint)
),
marked AS (
    UPDATE files SET contract_version = {version}, valid_records = staged.valid, invalid_records = staged.invalid
    FROM staged WHERE files.id = staged.id
)
SELECT coalesce(sum(valid + invalid), 0)::bigint AS records FROM staged;

-- name: index_evidence
SELECT index_evidence();
