-- name: prepare
-- There is a connection for each core already.
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL work_mem = '64MB';

-- name: largest_month
SELECT coalesce(max(claims), 0)::bigint AS claims FROM viewed_months;

-- name: viewed_pharmacies
SELECT {columns} FROM viewed_pharmacies

-- name: viewed_drugs
SELECT {columns} FROM viewed_drugs

-- name: viewed_nadac_rates
SELECT {columns} FROM viewed_nadac_rates WHERE last_day >= {first} AND effective_date <= {last}

-- name: viewed_records
-- The claims of a period that took effect, and their reversals and adjustments. DuckDB runs this too, on a handover.
SELECT {columns} FROM viewed_records
WHERE from_revision <= {stored_until} AND listed AND claim_date BETWEEN {first} AND {last} AND outcome IN ('active', 'reversed', 'replaced')
UNION ALL
SELECT {columns} FROM viewed_records
WHERE from_revision <= {stored_until} AND listed AND target_date BETWEEN {first} AND {last} AND kind = 'reverts' AND outcome IN ('reversal', 'adjustment')

-- name: published
SELECT in_scope_claims, non_reversed_value FROM viewed_figures(NULL, {month});

-- name: forget_middles
SELECT pg_advisory_xact_lock(hashtext('hippo month'), {month}::date - '2000-01-01');
DELETE FROM market_middles WHERE month = {month} AND revision <= {revision};

-- name: computed
-- In DuckDB, as are the rest.
SELECT count(*) AS in_scope_claims, (SELECT coalesce(sum(price), 0) FROM analytics.transactions) AS non_reversed_value
FROM ledger.viewed_claims;

-- name: open_handed
-- The files lack the columns that are empty throughout.
CREATE VIEW viewed_records AS
FROM ledger.viewed_records WHERE false
UNION ALL BY NAME
FROM read_parquet({paths}, union_by_name = true, hive_partitioning = false);

-- name: write
COPY (SELECT {columns} FROM {view} {order}) TO {path} (
    FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT 2000, WRITE_BLOOM_FILTER false
);

-- name: middles
SELECT month, {revision}::INTEGER AS revision, * EXCLUDE (month) FROM ledger.market_middles ORDER BY ndc
