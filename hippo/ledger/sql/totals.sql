-- name: causes
ARRAY['reverts', 'conflicts', 'withdrawals']

-- name: collect_changes
-- Totals change by the versions opened less the versions closed.
CREATE OR REPLACE TEMPORARY VIEW claim_changes AS
SELECT timestamp, npi, ndc, reversed, cause, 1 AS claims, price::numeric, quantity::numeric FROM claims_opening
UNION ALL
SELECT timestamp, npi, ndc, reversed, cause, -1, -price, -quantity FROM claims_closing;

CREATE TEMPORARY TABLE IF NOT EXISTS daily_changes (
    claim_date date, npi text COLLATE "C", cause text,
    claim_count bigint, reversed_count bigint, gross_value numeric, reversed_value numeric
) ON COMMIT DROP;
TRUNCATE daily_changes;

-- With nearly as many groups as rows, sorting beats hashing, but the planner expects few. The sort key is the day,
-- the NPI and the cause in one integer; a further cause needs a place in the list and a larger factor.
SET LOCAL enable_hashagg = off;
INSERT INTO daily_changes
SELECT
    day_of(key / 4), code_of(key / 4, 10), ({causes})[key % 4], sum(claims),
    coalesce(sum(claims) FILTER (WHERE reversed), 0), add_up(price), coalesce(add_up(price) FILTER (WHERE reversed), 0)
FROM (
    SELECT
        packed(timestamp::date, npi) * 4 + CASE cause WHEN '' THEN 0 ELSE array_position({causes}, cause) END AS key,
        claims, reversed, price
    FROM claim_changes
    OFFSET 0  -- or every column would be sorted along
) AS keyed
GROUP BY key;
SET LOCAL enable_hashagg = on;
ANALYZE daily_changes;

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
add_up({measure})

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
HAVING add_up({count}) <> 0
ORDER BY {key};

-- name: add_market_parts
CREATE OR REPLACE TEMPORARY VIEW market_changes AS
SELECT month_of(timestamp::date) AS month, ndc, npi::bigint, claims::bigint, price, quantity
FROM claim_changes WHERE NOT reversed;

-- A part that is no larger than the newer ones together is closed with them, and joins the market's new part. So a
-- market has few parts, together under about twice its size, and a small delivery seldom rewrites a large one.
CREATE TEMPORARY TABLE IF NOT EXISTS merged_parts ON COMMIT DROP AS
SELECT month, ndc, npis, claim_counts, total_prices, total_quantities FROM market_parts WITH NO DATA;
TRUNCATE merged_parts;

WITH parts AS (
    SELECT
        month, ndc, from_revision,
        2 * pharmacies <= sum(pharmacies) OVER (PARTITION BY month, ndc ORDER BY from_revision DESC) AS outweighed
    FROM market_parts
    WHERE to_revision = open_end() AND (month, ndc) IN (SELECT month, ndc FROM market_changes)
),
oldest AS (SELECT month, ndc, min(from_revision) AS revision FROM parts WHERE outweighed GROUP BY month, ndc),
closed AS (
    UPDATE market_parts AS part SET to_revision = {revision}
    FROM oldest
    WHERE (part.month, part.ndc, to_revision) = (oldest.month, oldest.ndc, open_end()) AND from_revision >= revision
    RETURNING part.month, part.ndc, npis, claim_counts, total_prices, total_quantities
)
INSERT INTO merged_parts SELECT * FROM closed;

-- With nearly as many groups as rows, sorting beats hashing, but the planner expects few.
SET LOCAL enable_hashagg = off;
WITH entries AS (
    TABLE market_changes
    UNION ALL
    SELECT month, ndc, unnest(npis), unnest(claim_counts), unnest(total_prices), unnest(total_quantities)
    FROM merged_parts
),
sums AS (
    SELECT packed(month, ndc) AS market, npi, add_up(claims) AS claims, add_up(price) AS price, add_up(quantity) AS quantity
    FROM entries
    GROUP BY market, npi
)
INSERT INTO market_parts (month, ndc, from_revision, npis, claim_counts, total_prices, total_quantities)
SELECT
    day_of(market), code_of(market, 11), {revision},
    array_agg(npi), array_agg(claims), array_agg(price), array_agg(quantity)
FROM sums
WHERE claims <> 0 OR price <> 0 OR quantity <> 0
GROUP BY market;
SET LOCAL enable_hashagg = on;
