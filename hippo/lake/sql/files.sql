-- name: share
SELECT pg_advisory_xact_lock_shared(hashtext('hippo'), 4);

-- name: try_alone
-- Waiting for this lock would keep every later reader waiting too.
SELECT pg_try_advisory_xact_lock(hashtext('hippo'), 4) AS alone;

-- name: ledger
SELECT ledger_id::text FROM revisions WHERE revision = 1;

-- name: fingerprint
SELECT fingerprint FROM revisions WHERE revision = {revision};

-- name: needed
-- Each table and month as of a revision, with the revision that last changed it, and its file if it was ever written.
WITH months AS (
    SELECT month, max(revision) AS changed FROM changed_months
    WHERE revision <= {revision} AND month BETWEEN month_of({first}) AND {last}
    GROUP BY month
),
needed (name, month, revision) AS (
    SELECT name, month, changed FROM months, unnest({tables}::text[]) AS name WHERE name <> 'nadac_margins'
    UNION ALL
    SELECT
        'nadac_margins', month,
        greatest(changed, (SELECT max(revision) FROM nadac_movements WHERE month = months.month AND revision <= {revision}))
    FROM months WHERE EXISTS (SELECT FROM drugs WHERE from_revision <= {revision} AND to_revision > {revision})
)
SELECT name, month, revision, rows, key, sha256, version FROM needed LEFT JOIN lake_files USING (name, month, revision) ORDER BY month, name;

-- name: record
INSERT INTO lake_files SELECT * FROM jsonb_populate_recordset(NULL::lake_files, {files}::jsonb) ORDER BY month, name
ON CONFLICT (name, month, revision) DO UPDATE SET rows = excluded.rows, key = excluded.key, sha256 = excluded.sha256, version = excluded.version;
