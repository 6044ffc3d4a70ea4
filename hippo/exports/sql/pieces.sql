-- name: months
SELECT month, claims FROM viewed_months ORDER BY month;

-- name: unchanged
-- The pieces of the latest export up to this revision, whose months no revision has changed since.
WITH written AS NOT MATERIALIZED (
    SELECT * FROM exported_pieces WHERE view = {view} AND software = {software} AND revision <= {revision}
),
latest AS (
    SELECT *, (sum(bytes) OVER (ORDER BY first_month) - bytes)::bigint AS "offset"
    FROM written
    WHERE revision = (SELECT max(revision) FROM written)
)
SELECT * FROM latest
WHERE NOT EXISTS (
    SELECT FROM movements
    WHERE in_scope AND revision BETWEEN latest.revision + 1 AND {revision}
      AND month_of(claim_date) BETWEEN first_month AND last_month
) AND NOT EXISTS (
    SELECT FROM nadac_movements
    WHERE {view} = 'nadac_margins' AND revision BETWEEN latest.revision + 1 AND {revision}
      AND month BETWEEN first_month AND last_month
);

-- name: remember
INSERT INTO exported_pieces (view, software, revision, first_month, last_month, rows, bytes, sha256)
SELECT {view}, {software}, {revision}, *
FROM jsonb_to_recordset({pieces}::jsonb) AS piece (first_month date, last_month date, rows bigint, bytes bigint, sha256 text)
ON CONFLICT DO NOTHING;
