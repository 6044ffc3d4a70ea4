-- name: snapshot_files
-- The snapshot is the latest one offered, less its withdrawn files; if all are withdrawn, the one before.
WITH standing AS (
    SELECT side, revision, file_id, max(revision) OVER (PARTITION BY side) AS latest
    FROM (VALUES ({revision} - 1), ({revision})) AS sides (side)
    JOIN admissions ON from_revision <= side AND to_revision > side
    JOIN snapshots USING (file_id)
    WHERE revision <= side
)
SELECT
    ARRAY(SELECT file_id FROM standing WHERE revision = latest AND side < {revision} ORDER BY 1) AS before,
    ARRAY(SELECT file_id FROM standing WHERE revision = latest AND side = {revision} ORDER BY 1) AS now,
    (SELECT bool_and(kind = 'nadac') FROM admissions JOIN files ON id = file_id) AS only_nadac;

-- name: replace_pharmacies
UPDATE pharmacies SET to_revision = {revision}
WHERE to_revision = open_end() AND npi = ANY(ARRAY(
    SELECT npi FROM (
        SELECT npi, chain FROM pharmacies WHERE to_revision = open_end()
        EXCEPT
        SELECT npi, chain FROM pharmacy_records WHERE file_id = ANY({files}::integer[])
    ) AS gone
));

INSERT INTO pharmacies (npi, chain, from_revision)
SELECT npi, chain, {revision} FROM (
    SELECT npi, chain FROM pharmacy_records WHERE file_id = ANY({files}::integer[])
    EXCEPT
    SELECT npi, chain FROM pharmacies WHERE to_revision = open_end()
) AS new
ORDER BY npi;

SELECT refresh_statistics();
SELECT EXISTS (SELECT FROM pharmacies WHERE to_revision = open_end()) AS any;

-- name: move_claims
-- Each claim of a pharmacy that came, went or changed its chain is taken away as it was and added as it is. The reversed
-- ones keep their ID, because their reverts move with them. This scans the claims.
INSERT INTO relisted
SELECT npi, bool_or(to_revision = {revision}), bool_or(from_revision = {revision})
FROM pharmacies WHERE {revision} > 1 AND {revision} IN (from_revision, to_revision)
GROUP BY npi;
ANALYZE relisted;

INSERT INTO claim_changes (id, cause, carried_over, feed, claim_date, unlisted_npi, reversed, claims, value)
SELECT
    CASE WHEN reversed_at IS NOT NULL THEN id END, 'scope', true, feed, claim_date,
    CASE WHEN NOT listed THEN npi END, reversed_at IS NOT NULL, sum(sign), sum(sign * price)
FROM claims JOIN relisted USING (npi), LATERAL (VALUES (was_listed, -1), (is_listed, 1)) AS sides (listed, sign)
WHERE to_revision = open_end() AND EXISTS (TABLE relisted)
GROUP BY 1, 4, 5, 6, 7, sign;

-- name: listed_npis
SELECT npi FROM pharmacies WHERE to_revision = open_end()
