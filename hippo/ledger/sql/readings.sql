-- name: add
-- Numbered in the order given, so that a folder of daily files is numbered by date. The lock keeps two runs from
-- deadlocking, and `verify`'s own table needs none. Known readings first drop out, so that they use up no IDs.
SELECT pg_advisory_xact_lock(hashtext('hippo'), 3) WHERE 'files'::regclass = 'evidence.files'::regclass;

INSERT INTO files (kind, sha256, size, rules, feed)
SELECT kind, sha256, size, rules, feed
FROM jsonb_to_recordset({files}::jsonb) AS file (kind text, sha256 text, size bigint, rules text, feed text)
WHERE NOT EXISTS (SELECT FROM files WHERE (sha256, kind, rules) = (file.sha256, file.kind, file.rules) OFFSET 0)
ON CONFLICT DO NOTHING;

-- name: find
SELECT (SELECT id FROM files WHERE (sha256, kind, rules) = (file ->> 'sha256', file ->> 'kind', file ->> 'rules')) AS id
FROM jsonb_array_elements({files}::jsonb) WITH ORDINALITY AS given (file, place)
ORDER BY place;

-- name: read_as
SELECT id, read_as FROM files WHERE id = ANY({ids}::integer[]);

-- name: once_admitted
SELECT file_id FROM admissions WHERE file_id = ANY({ids}::integer[]);

-- name: describe
SELECT id, concat_ws(' ', sha256, kind, rules) AS name FROM files WHERE id = ANY({ids}::integer[]);
