-- name: closed_months
SELECT closed_months.*, actor, reason, accepted_open_items
FROM analytics.closed_months JOIN revisions ON revision = closed_revision
ORDER BY month DESC;

-- name: behind_the_change
-- The largest by file, and by pharmacy. A pharmacy that only changed its chain has moved no value, and comes last.
WITH moved AS (
    SELECT
        GROUPING(file) = 0 AS by_file, coalesce(file, npi) COLLATE "C" AS key, sum(claims) AS claims, sum(value) AS value
    FROM moved_claims_with_files
    GROUP BY GROUPING SETS (file, npi)
),
ranked AS (
    SELECT
        *, row_number() OVER (PARTITION BY by_file ORDER BY abs(value) DESC, abs(claims) DESC, key) AS place,
        count(*) OVER (PARTITION BY by_file) AS all_rows
    FROM moved
    WHERE (claims, value) <> (0, 0) OR (NOT by_file AND key IN (SELECT npi FROM rechained))
)
SELECT
    ranked.*,
    (SELECT chain FROM pharmacies WHERE npi = key AND from_revision < {revision} AND to_revision >= {revision} ORDER BY last_day DESC LIMIT 1) AS chain_before,
    (SELECT chain FROM viewed_pharmacies WHERE npi = key ORDER BY last_day DESC LIMIT 1) AS chain
FROM ranked
WHERE place <= {most}
ORDER BY place;

-- name: quarantined
SELECT file ->> 'path' FROM revisions, jsonb_array_elements(quarantined) AS file WHERE revision = {revision};
