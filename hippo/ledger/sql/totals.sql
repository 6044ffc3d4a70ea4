-- name: collect_pharmacy_changes
CREATE TEMPORARY TABLE IF NOT EXISTS pharmacy_changes (
    npi text COLLATE "C", claim_count bigint, reversed_count bigint, gross_value numeric, reversed_value numeric
) ON COMMIT DROP;
TRUNCATE pharmacy_changes;

INSERT INTO pharmacy_changes
SELECT code_of(number, 10), add_up(claim_count), add_up(reversed_count), add_up(gross_value), add_up(reversed_value)
FROM daily_changes
GROUP BY number;
ANALYZE pharmacy_changes;

-- name: collect_revert_changes
-- The reverts of each claim that the revision touched, counted after it less before it.
CREATE TEMPORARY TABLE IF NOT EXISTS touched_claims (id uuid) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS revert_changes (
    claim_status text, npi text COLLATE "C", reverts bigint, before_claim bigint, repeats bigint
) ON COMMIT DROP;
TRUNCATE touched_claims, revert_changes;

INSERT INTO touched_claims
SELECT claim_id FROM reverts_opening
UNION SELECT claim_id FROM reverts_closing
UNION SELECT id FROM claims_opening WHERE reversed
UNION SELECT id FROM claims_contested
ORDER BY 1;
ANALYZE touched_claims;

INSERT INTO revert_changes
SELECT
    CASE WHEN claim.npi IS NOT NULL THEN 'canonical' ELSE coalesce((
        SELECT status FROM disputes
        WHERE id = touched.id AND kind = 'claims' AND from_revision <= revision AND to_revision > revision
    ), 'orphan') END,
    coalesce(claim.npi, ''), sum(sign * reverts), sum(sign * before_claim), sum(sign * (reverts - 1))
FROM (VALUES ({revision}, 1), ({revision} - 1, -1)) AS sides (revision, sign)
CROSS JOIN touched_claims AS touched
LEFT JOIN LATERAL (
    SELECT npi, timestamp FROM claims WHERE id = touched.id AND from_revision <= revision AND to_revision > revision LIMIT 1
) AS claim ON true
CROSS JOIN LATERAL (
    SELECT count(*) AS reverts, count(*) FILTER (WHERE timestamp < claim.timestamp) AS before_claim
    FROM reverts WHERE claim_id = touched.id AND from_revision <= revision AND to_revision > revision
) AS counted
WHERE revision > 0 AND reverts > 0
GROUP BY 1, 2
HAVING (sum(sign * reverts), sum(sign * before_claim), sum(sign * (reverts - 1))) <> (0, 0, 0);
ANALYZE revert_changes;

-- name: sum
add_up({column})

-- name: replace_totals
-- Close each total that changes, and open its sum with the changes.
CREATE TEMPORARY TABLE IF NOT EXISTS {closed} ON COMMIT DROP AS SELECT {key}, {measures} FROM {source} WITH NO DATA;
TRUNCATE {closed};

WITH closed AS (
    UPDATE {totals} SET to_revision = {revision}
    WHERE to_revision = open_end() AND ({key}) IN (SELECT {key} FROM {source})
    RETURNING {key}, {measures}
)
INSERT INTO {closed} SELECT * FROM closed;

INSERT INTO {totals} ({key}, {measures}, from_revision)
SELECT {key}, {sums}, {revision}
FROM (SELECT {key}, {measures} FROM {source} UNION ALL TABLE {closed}) AS parts
GROUP BY {key}
HAVING add_up({count}) <> 0;
