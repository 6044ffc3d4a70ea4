-- In DuckDB, on the lake's tables and on the exported CSVs.

-- name: claim_totals
SELECT
    count(*) AS in_scope_claims,
    count(*) FILTER (WHERE reversed) AS reversed_claims,
    count(*) FILTER (WHERE NOT reversed) AS non_reversed_claims,
    coalesce(sum(price), 0) AS gross_value,
    coalesce(sum(price) FILTER (WHERE NOT reversed), 0) AS non_reversed_value,
    coalesce(sum(quantity) FILTER (WHERE NOT reversed), 0) AS non_reversed_quantity
FROM claims;

-- name: csv
read_csv({path}, columns = {{{columns}}}, header = true, auto_detect = false, quote = '"', escape = '"', hive_partitioning = false)

-- name: declare
-- DuckDB reads a decimal of up to 18 digits many times as fast as a longer one.
CREATE MACRO amount(text) AS coalesce(TRY_CAST(text AS DECIMAL(18, 6))::DECIMAL(38, 6), text::DECIMAL(38, 6));

-- name: pharmacy_daily
SELECT
    sum(claim_count::BIGINT) AS in_scope_claims, sum(reversed_count::BIGINT) AS reversed_claims,
    sum(amount(gross_value)) AS gross_value, sum(amount(non_reversed_value)) AS non_reversed_value
FROM {rows};

-- name: ndc_pricing
SELECT
    sum(claim_count::BIGINT) AS non_reversed_claims, sum(amount(total_price)) AS non_reversed_value,
    sum(amount(total_quantity)) AS non_reversed_quantity
FROM {rows};
