-- name: days
-- As constants, so that the planner chooses the block ranges of those days.
SELECT min(claim_date) AS first_day, max(claim_date) AS last_day
FROM movements
WHERE in_scope AND revision > {low} AND revision <= {high} AND ({month}::date IS NULL OR month_of(claim_date) = {month});

-- name: declare
-- The statistics don't know the latest revisions, so the planner expects one row of them, and would loop over each table.
SET LOCAL enable_nestloop = off;

-- The views depend on this table, and so end with the transaction too.
CREATE TEMPORARY TABLE relistings ON COMMIT DROP AS
SELECT revision, npi, chain, sign, CASE WHEN cause = 'run' THEN 'scope' ELSE 'withdrawals' END AS cause
FROM pharmacies, LATERAL (VALUES (from_revision, 1), (to_revision, -1)) AS ends (revision, sign)
JOIN revisions USING (revision)
WHERE revision > greatest({low}, 1) AND revision <= {high};
ANALYZE relistings;

CREATE TEMPORARY TABLE arrivals ON COMMIT DROP AS
SELECT revision, feed, claim_date, cause FROM movements
WHERE in_scope AND revision > {low} AND revision <= {high} AND cause IN ('new_claims', 'late_claims');
ANALYZE arrivals;

-- A row adds a non-reversed claim in scope, or takes one away. As in a publication, each revision's pharmacy list applies
-- first, and then the versions that end and start. `file_id` is null where the list is the cause.
CREATE TEMPORARY VIEW moved_claims AS
WITH in_period AS NOT MATERIALIZED (SELECT * FROM claims WHERE claim_date BETWEEN {first_day}::date AND {last_day}::date),
versions AS (
    SELECT from_revision AS revision, 1 AS sign, * FROM in_period WHERE from_revision > {low} AND from_revision <= {high}
    UNION ALL
    SELECT to_revision, -1, * FROM in_period WHERE to_revision > {low} AND to_revision <= {high}
),
moves AS (
    SELECT revision, id, feed, claim_date, npi, chain, ndc, price, sign, cause, NULL::integer AS file_id
    FROM relistings JOIN in_period USING (npi)
    WHERE from_revision < revision AND to_revision >= revision AND reversed_at IS NULL AND EXISTS (TABLE relistings)
    UNION ALL
    SELECT version.revision, version.id, version.feed, version.claim_date, version.npi, chain, ndc, price, leg.sign, leg.cause, leg.file_id
    FROM versions AS version
    JOIN pharmacies AS listed
        ON listed.npi = version.npi AND listed.from_revision <= version.revision AND listed.to_revision > version.revision
    LEFT JOIN restatements AS restated
        ON (restated.revision, restated.id) = (version.revision, version.id) AND restated.revision > {low} AND restated.revision <= {high}
    LEFT JOIN arrivals AS arrival
        ON (arrival.revision, arrival.feed, arrival.claim_date) = (version.revision, version.feed, version.claim_date),
    LATERAL (
        SELECT version.sign, coalesce(restated.cause, arrival.cause) AS cause, coalesce(restated.file_id, version.file_id) AS file_id
        WHERE reversed_at IS NULL OR restated.cause IS NULL
        -- A claim that arrives reversed is added, and taken away again.
        UNION ALL
        SELECT -1, 'reverts', (
            SELECT min(revert.file_id) FROM reverts AS revert
            WHERE target_id = version.id AND revert.from_revision <= version.revision AND revert.to_revision > version.revision
        )
        WHERE reversed_at IS NOT NULL AND restated.cause IS NULL
    ) AS leg
)
SELECT
    revision, id, feed, claim_date, npi, chain, ndc, cause, file_id,
    {direction} * sign AS claims, {direction} * sign * price AS value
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
WHERE revision IN (SELECT revision FROM relistings)
ORDER BY revision, changed DESC NULLS LAST, path COLLATE "C";
ANALYZE file_paths, list_paths;

CREATE TEMPORARY VIEW moved_claims_with_files AS
SELECT moved_claims.*, CASE WHEN file_id IS NULL THEN list_paths.path ELSE file_paths.path END AS file
FROM moved_claims LEFT JOIN file_paths USING (file_id) LEFT JOIN list_paths USING (revision);
