-- name: causes
SELECT cause, (direction * sum(claims - reversed_claims))::bigint AS claims, direction * sum(gross_value - reversed_value) AS value
FROM movements, LATERAL (SELECT sign({end} - {start})::integer AS direction) AS bridge
WHERE in_scope AND revision > least({start}, {end}) AND revision <= greatest({start}, {end})
  AND ({month}::date IS NULL OR month_of(claim_date) = {month})
GROUP BY cause, direction
HAVING sum(claims - reversed_claims) <> 0 OR sum(gross_value - reversed_value) <> 0;

-- name: days
-- As constants, so that the planner chooses the block ranges of those days.
SELECT min(claim_date) AS first_day, max(claim_date) AS last_day
FROM movements
WHERE in_scope AND revision > {low} AND revision <= {high} AND ({month}::date IS NULL OR month_of(claim_date) = {month});

-- name: declare
-- The statistics don't know the latest revisions, so the planner expects one row of them, and would loop over each table.
SET LOCAL enable_nestloop = off;

-- The periods in which a pharmacy had one chain before a revision, and another after it.
-- The views depend on this table, and so end with the transaction too.
CREATE TEMPORARY TABLE rechained ON COMMIT DROP AS
SELECT
    revision, npi, old.chain AS old_chain, new.chain AS new_chain, greatest(old.first_day, new.first_day) AS first_day,
    least(old.last_day, new.last_day) AS last_day, CASE WHEN cause = 'run' THEN 'scope' ELSE 'withdrawals' END AS cause
FROM pharmacies AS old
JOIN pharmacies AS new USING (npi)
JOIN revisions ON revision = old.to_revision AND revision = new.from_revision
WHERE revision > {low} AND revision <= {high} AND old.chain <> new.chain;
ANALYZE rechained;

-- A row changes the net value of a claim in scope. `file_id` is null where the pharmacy list is the cause.
CREATE TEMPORARY VIEW moved_claims AS
WITH in_period AS NOT MATERIALIZED (SELECT * FROM records WHERE claim_date BETWEEN {first_day}::date AND {last_day}::date AND listed),
changes AS (
    SELECT
        from_revision AS revision, id, partner_id, feed, claim_date, npi, ndc, attributes,
        CASE WHEN late THEN 'late_claims' ELSE 'new_claims' END AS cause, file_id, 1 AS claims, price AS value
    FROM in_period WHERE from_revision > {low} AND from_revision <= {high} AND late IS NOT NULL
    UNION ALL
    SELECT revision, id, partner_id, feed, claim_date, npi, ndc, attributes, cause, file_id, claims, value FROM restatements
    WHERE revision > {low} AND revision <= {high} AND claim_date BETWEEN {first_day}::date AND {last_day}::date
),
moves AS (
    -- A claim that leaves scope had its chain in the revision before.
    SELECT change.*, chain FROM changes AS change
    JOIN pharmacies AS pharmacy ON pharmacy.npi = change.npi AND claim_date BETWEEN first_day AND last_day
        AND int4range(from_revision, to_revision) @> revision - (file_id IS NULL AND claims < 0)::integer
    UNION ALL
    SELECT revision, id, partner_id, feed, claim_date, npi, ndc, attributes, cause, NULL, sign, sign * coalesce(net_price, price), chain
    FROM rechained JOIN in_period USING (npi), LATERAL (VALUES (old_chain, -1), (new_chain, 1)) AS sides (chain, sign)
    WHERE from_revision < revision AND to_revision >= revision AND outcome = 'active' AND claim_date BETWEEN first_day AND last_day
      AND EXISTS (TABLE rechained)
)
SELECT
    revision, id, partner_id, feed, claim_date, npi, chain, ndc, attributes, cause, file_id,
    {direction} * claims AS claims, {direction} * value AS value
FROM moves;

-- The path of each file, and under a null `file_id` that of the pharmacy file through which a revision changed the list.
CREATE TEMPORARY TABLE file_paths ON COMMIT DROP AS
SELECT DISTINCT ON (file_id) file_id, path FROM admissions WHERE from_revision <= {high} ORDER BY file_id, from_revision;

CREATE TEMPORARY TABLE list_paths ON COMMIT DROP AS
SELECT DISTINCT ON (revision) revision, path
FROM (
    SELECT revision, path, from_revision = revision AS changed FROM snapshots JOIN admissions USING (file_id)
    UNION ALL
    SELECT to_revision, path, NULL FROM admissions JOIN files ON files.id = file_id WHERE kind = 'pharmacies'
) AS lists
WHERE revision > {low} AND revision <= {high}
ORDER BY revision, changed DESC NULLS LAST, path COLLATE "C";
ANALYZE file_paths, list_paths;

CREATE TEMPORARY VIEW moved_claims_with_files AS
SELECT moved_claims.*, CASE WHEN file_id IS NULL THEN list_paths.path ELSE file_paths.path END AS file
FROM moved_claims LEFT JOIN file_paths USING (file_id) LEFT JOIN list_paths USING (revision);
