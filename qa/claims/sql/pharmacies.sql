-- name: reversals
-- Each pharmacy's latest month with enough claims to judge, beside all of its earlier months.
WITH monthly AS (
    SELECT npi, to_char(claim_date, 'YYYY-MM') AS month, sum(claim_count) AS claims, sum(reversed_count) AS reversed
    FROM analytics.pharmacy_daily
    GROUP BY 1, 2
), with_past AS (
    SELECT *, sum(claims) OVER past AS past_claims, sum(reversed) OVER past AS past_reversed
    FROM monthly
    WINDOW past AS (PARTITION BY npi ORDER BY month ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT DISTINCT ON (npi) npi, month, claims::bigint, reversed::bigint, past_claims::bigint, past_reversed::bigint
FROM with_past
WHERE claims >= {min_claims} AND past_claims >= {min_claims}
ORDER BY npi, month DESC;

-- name: price_outliers
-- One row for each outlier, the farthest first, or one row of nulls. Each carries the number of prices compared.
WITH compared AS MATERIALIZED (
    SELECT month, ndc, npi, claim_count, price_ratio, avg_unit_price AS own, peer_median_unit_price AS peers
    FROM analytics.ndc_pricing
    WHERE status = 'ok'
)
SELECT prices, to_char(month, 'YYYY-MM') AS month, ndc, npi, claim_count, price_ratio::text
FROM (SELECT count(*) AS prices FROM compared) AS counted
LEFT JOIN compared ON own > {ratio} * peers OR peers > {ratio} * own
ORDER BY greatest(own / peers, peers / own) DESC, month, ndc, npi;

-- name: rows_of_reversals
SELECT * FROM analytics.claims WHERE reversed AND npi || ' ' || to_char(claim_date, 'YYYY-MM') = ANY({months});

-- name: rows_of_price_outliers
SELECT * FROM analytics.ndc_pricing
WHERE status = 'ok'
    AND (avg_unit_price > {ratio} * peer_median_unit_price OR peer_median_unit_price > {ratio} * avg_unit_price);
