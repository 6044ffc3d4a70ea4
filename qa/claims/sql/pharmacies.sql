-- name: reversals
-- In DuckDB. Each pharmacy's latest month with enough claims to compare, beside all of its earlier months.
WITH monthly AS (
    SELECT ledger.month_of(claim_date) AS month, npi, sum(claim_count)::BIGINT AS claims, sum(reversed_count)::BIGINT AS reversed
    FROM pharmacy_daily
    GROUP BY ALL
), with_past AS (
    SELECT *, sum(claims) OVER past AS past_claims, sum(reversed) OVER past AS past_reversed
    FROM monthly
    WINDOW past AS (PARTITION BY npi ORDER BY month ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT DISTINCT ON (npi) npi, strftime(month, '%Y-%m') AS month, claims, reversed, past_claims, past_reversed
FROM with_past
WHERE claims >= {min_claims} AND past_claims >= {min_claims}
ORDER BY npi, with_past.month DESC;

-- name: price_outliers
-- In DuckDB. The farthest outliers, or one row of nulls. Each row carries the number of prices compared, and of outliers.
WITH compared AS NOT MATERIALIZED (
    SELECT month, ndc, npi, claim_count, price_ratio, avg_unit_price AS own, peer_median_unit_price AS peers
    FROM ndc_pricing
    WHERE status = 'ok'
),
outliers AS MATERIALIZED (SELECT * FROM compared WHERE own > {ratio} * peers OR peers > {ratio} * own),
farthest AS (SELECT *, greatest(own / peers, peers / own) AS distance FROM outliers ORDER BY distance DESC, month, ndc, npi LIMIT {most})
SELECT prices, outliers, strftime(month, '%Y-%m') AS month, ndc, npi, claim_count, price_ratio::VARCHAR AS price_ratio
FROM (SELECT (SELECT count(*) FROM compared) AS prices, (SELECT count(*) FROM outliers) AS outliers)
LEFT JOIN farthest ON true
ORDER BY distance DESC, farthest.month, ndc, npi;

-- name: rows_of_reversals
SELECT * FROM analytics.claims WHERE reversed AND npi || ' ' || to_char(claim_date, 'YYYY-MM') = ANY({months});

-- name: rows_of_price_outliers
SELECT * FROM analytics.ndc_pricing
WHERE status = 'ok'
    AND (avg_unit_price > {ratio} * peer_median_unit_price OR peer_median_unit_price > {ratio} * avg_unit_price);
