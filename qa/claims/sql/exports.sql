-- name: claim_totals
SELECT
    count(*) AS in_scope_claims,
    count(*) FILTER (WHERE reversed) AS reversed_claims,
    count(*) FILTER (WHERE NOT reversed) AS non_reversed_claims,
    coalesce(sum(price), 0) AS gross_value,
    coalesce(sum(price) FILTER (WHERE NOT reversed), 0) AS non_reversed_value,
    coalesce(sum(quantity) FILTER (WHERE NOT reversed), 0) AS non_reversed_quantity
FROM analytics.claims;

-- name: pharmacy_daily
-- In DuckDB, as is the next.
SELECT
    sum(claim_count) AS in_scope_claims, sum(reversed_count) AS reversed_claims,
    sum(gross_value) AS gross_value, sum(non_reversed_value) AS non_reversed_value
FROM pharmacy_daily;

-- name: ndc_pricing
SELECT sum(claim_count) AS non_reversed_claims, sum(total_price) AS non_reversed_value, sum(total_quantity) AS non_reversed_quantity
FROM ndc_pricing;
