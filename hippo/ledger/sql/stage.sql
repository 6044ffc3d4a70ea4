-- name: lock_unstaged
SELECT id FROM files WHERE id = ANY({ids}::integer[]) AND valid_records IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: mark_staged
WITH staged AS (SELECT * FROM jsonb_to_recordset({files}::jsonb) AS file (id integer, path text, counts jsonb)),
counted AS (
    INSERT INTO file_counts (file_id, kind, code, field, invalid, records)
    SELECT staged.id, counts.*
    FROM staged, jsonb_to_recordset(counts) AS counts (kind text, code text, field text, invalid boolean, records bigint)
    RETURNING *
),
totals AS (
    SELECT
        id, path, coalesce(sum(records) FILTER (WHERE code = 'valid_records'), 0) AS valid,
        coalesce(sum(records) FILTER (WHERE invalid), 0) AS invalid
    FROM staged LEFT JOIN counted ON file_id = id
    GROUP BY id, path
),
marked AS (
    UPDATE files SET valid_records = valid, invalid_records = invalid, read_as = path, batches = {batches}::text[]
    FROM totals WHERE files.id = totals.id
)
SELECT coalesce(sum(valid + invalid), 0)::bigint AS records FROM totals;
