-- name: reversals
-- Each pharmacy's latest month with enough claims to judge, beside all of its earlier months.
WITH monthly AS (
    SELECT to_char(month, 'YYYY-MM') AS month, totals.*
    FROM viewed_months,
    LATERAL (
        SELECT npi, count(*) AS claims, count(reversed_at) AS reversed FROM viewed_claims
        WHERE claim_date >= month AND claim_date < month_after(month)
        GROUP BY npi
    ) AS totals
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
-- In DuckDB. The farthest outliers, or one row of nulls. Each row carries the number of prices compared, and of outliers.
WITH compared AS MATERIALIZED (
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
