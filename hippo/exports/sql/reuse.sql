-- name: earlier_pieces
-- Those of the latest earlier export, in the file's order.
WITH written AS NOT MATERIALIZED (
    SELECT * FROM exported_months WHERE view = {view} AND software = {software} AND revision < {revision}
)
SELECT revision, month, rows, bytes, sha256, NOT EXISTS (
    SELECT FROM changed_months AS changed
    WHERE changed.month = written.month AND changed.revision BETWEEN written.revision + 1 AND {revision}
) AS unchanged
FROM written
WHERE revision = (SELECT max(revision) FROM written)
ORDER BY month;

-- name: remember
INSERT INTO exported_months (view, software, revision, month, rows, bytes, sha256)
SELECT {view}, {software}, {revision}, *
FROM jsonb_to_recordset({pieces}::jsonb) AS piece (month date, rows bigint, bytes bigint, sha256 text)
ON CONFLICT DO NOTHING;
