-- Tables are named without their schema, so that `verify` can stand temporary ones in front of them.

-- name: totals_at
SELECT * FROM revisions WHERE revision = {revision};

-- name: withdraw
UPDATE withdrawals SET to_revision = {revision}
WHERE to_revision = open_end() AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'reinstated'));

WITH withdrawn AS (
    INSERT INTO withdrawals (sha256, path, from_revision)
    SELECT *, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'withdrawn') AS file (sha256 text, path text)
    RETURNING sha256
)
UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id IN (SELECT id FROM files JOIN withdrawn USING (sha256))
RETURNING file_id;

-- name: admit
INSERT INTO snapshots (revision, file_id)
SELECT {revision}, id FROM files
WHERE kind = 'pharmacies' AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'snapshot'));

WITH admitted AS (
    INSERT INTO admissions (file_id, path, from_revision)
    SELECT files.id, file.path, {revision}
    FROM jsonb_to_recordset({change}::jsonb -> 'admitted') AS file (kind text, sha256 text, path text)
    JOIN files USING (kind, sha256)
    WHERE files.contract_version IS NOT NULL
    RETURNING file_id, path
),
seen AS (
    INSERT INTO paths (path, file_id) SELECT path, file_id FROM admitted ON CONFLICT DO NOTHING
)
SELECT file_id FROM admitted;

-- name: resolve
UPDATE resolutions SET to_revision = {revision} WHERE kind = {kind} AND id = {id} AND to_revision = open_end();

INSERT INTO resolutions (kind, id, kept, considered, from_revision)
SELECT {kind}, {id}, {kept}, {considered}::text[], {revision} WHERE {kept}::text IS NOT NULL;

-- name: replace_snapshot
-- The snapshot is the latest one offered, less its withdrawn files; if all are withdrawn, the one before.
CREATE TEMPORARY TABLE IF NOT EXISTS snapshot (npi text COLLATE "C", chain text COLLATE "C") ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS scope_changes (npi text COLLATE "C", sign integer) ON COMMIT DROP;
TRUNCATE snapshot, scope_changes;

WITH standing AS (
    SELECT revision, file_id FROM snapshots JOIN admissions USING (file_id) WHERE to_revision = open_end()
)
INSERT INTO snapshot
SELECT DISTINCT npi, chain FROM pharmacy_records
WHERE file_id = ANY(ARRAY(SELECT file_id FROM standing WHERE revision = (SELECT max(revision) FROM standing)));
ANALYZE snapshot;

INSERT INTO scope_changes
SELECT npi, sum(sign)
FROM (
    SELECT npi, 1 AS sign FROM snapshot UNION ALL SELECT npi, -1 FROM pharmacies WHERE to_revision = open_end()
) AS both_snapshots
GROUP BY npi HAVING sum(sign) <> 0;
ANALYZE scope_changes;

UPDATE pharmacies AS old SET to_revision = {revision}
WHERE to_revision = open_end() AND NOT EXISTS (SELECT FROM snapshot WHERE (npi, chain) = (old.npi, old.chain));

INSERT INTO pharmacies (npi, chain, from_revision)
SELECT npi, chain, {revision}
FROM (SELECT npi, chain FROM snapshot EXCEPT SELECT npi, chain FROM pharmacies WHERE to_revision = open_end()) AS new;

SELECT count(*) AS pharmacies FROM snapshot;

-- name: record_movements
-- First the old claims move in or out of scope; then the claims' own changes count, under the new snapshot.
-- A claim is late when the ledger already held a later day. Days still to come don't count, so one typo can't
-- make every claim late.
WITH own AS (
    SELECT
        claim_date, cause, sum(claim_count) AS claim_count, sum(reversed_count) AS reversed_count,
        sum(gross_value) AS gross_value, sum(reversed_value) AS reversed_value
    FROM daily_changes JOIN snapshot ON npi::bigint = number
    GROUP BY claim_date, cause
),
latest AS MATERIALIZED (
    SELECT (
        SELECT claim_date FROM day_parts AS part
        WHERE to_revision = open_end() AND claim_date <= {today}::date
          AND (SELECT sum(claim_count) FROM {daily_totals} WHERE claim_date = part.claim_date) > 0
        ORDER BY claim_date DESC LIMIT 1
    ) AS day
),
moves (cause, claim_date, claims, value) AS (
    SELECT 'scope', claim_date, sign * (claim_count - reversed_count), sign * (gross_value - reversed_value)
    FROM scope_changes JOIN {daily_totals} ON npi::bigint = number
    WHERE EXISTS (SELECT FROM scope_changes JOIN pharmacy_totals USING (npi) WHERE to_revision = open_end())
    UNION ALL
    SELECT
        coalesce(cause, CASE WHEN claim_date < latest.day THEN 'late_claims' ELSE 'new_claims' END),
        claim_date, claim_count, gross_value
    FROM own, latest
    UNION ALL
    SELECT coalesce(cause, 'reverts'), claim_date, -reversed_count, -reversed_value FROM own
)
INSERT INTO movements (revision, cause, month, claims, value)
SELECT {revision}, coalesce({decision}, cause), month_of(claim_date), sum(claims), sum(value)
FROM moves
GROUP BY 2, 3
HAVING sum(claims) <> 0 OR sum(value) <> 0;

-- name: record_changed_months
-- Those of the claims that changed, and all those of a pharmacy that came, went or changed its chain.
WITH relisted AS (SELECT npi FROM pharmacies WHERE {revision} IN (from_revision, to_revision)),
days AS (
    SELECT claim_date FROM caused_parts
    UNION
    SELECT claim_date FROM {daily_totals}
    WHERE number IN (SELECT npi::bigint FROM relisted)
      AND EXISTS (SELECT FROM pharmacy_totals JOIN relisted USING (npi) WHERE to_revision = open_end())
    GROUP BY claim_date HAVING sum(claim_count) > 0
)
INSERT INTO changed_months (revision, month) SELECT DISTINCT {revision}, month_of(claim_date) FROM days;

-- name: changes
-- Run before the totals change. A version that differs only in `reversed` is neither new nor retracted.
SELECT {admitted} AS admitted_files, {withdrawn} AS withdrawn_files, opened.*, closed.*, reverted.*, descoped.*
FROM
    (
        SELECT count(*) AS new_claims, round(coalesce(sum(price), 0), 6) AS new_value
        FROM claims_opening WHERE NOT flipped
    ) AS opened,
    (
        SELECT count(*) AS retracted_claims, round(coalesce(sum(price), 0), 6) AS retracted_value
        FROM claims_closing WHERE NOT flipped
    ) AS closed,
    (
        SELECT
            (SELECT count(*) FROM reverts_opening) AS new_reverts,
            (SELECT count(*) FROM reverts_closing) AS retracted_reverts
    ) AS reverted,
    (
        SELECT
            coalesce(sum(claim_count), 0)::bigint AS claims_leaving_scope,
            round(coalesce(sum(gross_value), 0), 6) AS value_leaving_scope
        FROM scope_changes JOIN pharmacy_totals USING (npi)
        WHERE sign < 0 AND to_revision = open_end()
    ) AS descoped;

-- name: totals
SELECT
    coalesce(sum(claim_count) FILTER (WHERE in_scope), 0) AS in_scope_claims,
    coalesce(sum(claim_count) FILTER (WHERE NOT in_scope), 0) AS out_of_scope_claims,
    coalesce(sum(reversed_count) FILTER (WHERE in_scope), 0) AS reversed_claims,
    coalesce(sum(gross_value) FILTER (WHERE in_scope), 0) AS gross_value,
    coalesce(sum(gross_value - reversed_value) FILTER (WHERE in_scope), 0) AS non_reversed_value,
    {reverts} AS canonical_reverts,
    (
        SELECT coalesce(sum(invalid_records), 0) FROM admissions JOIN files ON files.id = file_id
        WHERE to_revision = open_end()
    ) AS invalid_records,
    (SELECT count(*) FROM disputes WHERE status = 'conflicted' AND to_revision = open_end()) AS conflicted_ids
FROM pharmacy_totals
LEFT JOIN snapshot USING (npi),
LATERAL (SELECT chain IS NOT NULL AS in_scope) AS scope
WHERE to_revision = open_end();

-- name: moved
SELECT coalesce(sum(claims), 0) AS claims, coalesce(sum(value), 0) AS value FROM movements WHERE revision = {revision};

-- name: refresh_statistics
SELECT refresh_statistics();

-- name: record_revision
INSERT INTO revisions ({columns}) VALUES ({values});
