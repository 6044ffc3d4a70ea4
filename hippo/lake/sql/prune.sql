-- name: forget
WITH kept AS (SELECT * FROM jsonb_to_recordset({kept}::jsonb) AS file (name text, month date, revision integer))
DELETE FROM lake_files WHERE (name, month, revision) NOT IN (TABLE kept);
