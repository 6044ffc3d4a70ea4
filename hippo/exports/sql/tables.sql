-- The ledger's text columns are COLLATE "C", so the order is the same on every server.

-- name: prepare
-- The export has a connection for each core already, and trusts no stored middle price. The planner takes a month for
-- a few claims, and would look each one's pharmacy up.
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL work_mem = '64MB';
SET LOCAL hash_mem_multiplier = 2;
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL hippo.recompute = on;

-- name: whole
SELECT {columns} FROM {view} ORDER BY {key}

-- name: of_period
SELECT {columns} FROM {view} WHERE {date} >= {first_month} AND {date} < month_after({last_month}) ORDER BY {key}

-- name: forget_middles
DELETE FROM market_middles AS old
USING viewed_months AS viewed
WHERE viewed.month BETWEEN {first_month} AND {last_month} AND old.month = viewed.month AND old.revision <= viewed.revision;

-- name: pricing_storing_middles
WITH compared AS MATERIALIZED (SELECT * FROM compared_prices WHERE month BETWEEN {first_month} AND {last_month}),
stored AS (
    INSERT INTO market_middles (month, revision, ndc, priced, low, high, median_if_low, median_if_between, median_if_high)
    SELECT DISTINCT ON (month, ndc) month, revision, ndc, priced, low, high, median_if_low, median_if_between, median_if_high FROM compared
    ON CONFLICT DO NOTHING
)
SELECT {columns} FROM compared ORDER BY {key}

-- name: guarded
CASE WHEN ascii({column}) IN (ascii('='), ascii('+'), ascii('-'), ascii('@')) THEN '''' || {column} ELSE {column} END
