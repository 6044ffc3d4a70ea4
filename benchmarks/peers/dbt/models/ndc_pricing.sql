WITH prices AS MATERIALIZED (
    SELECT totals.*, chain, round(total_price / total_quantity, 6) AS average
    FROM (
        SELECT
            date_trunc('month', claim_date::timestamp)::date AS month, ndc, npi, count(*) AS claim_count,
            sum(price) AS total_price, sum(quantity) AS total_quantity
        FROM {{ claims() }}
        WHERE NOT reversed
        GROUP BY 1, 2, 3
    ) AS totals
    JOIN peer.pharmacies ON pharmacies.npi = totals.npi
),
markets AS MATERIALIZED (
    SELECT
        month, ndc, n, sorted[n / 2] AS low, sorted[n / 2 + 1] AS after_low,
        sorted[(n + 1) / 2] AS high, sorted[(n + 1) / 2 + 1] AS after_high
    FROM (
        SELECT month, ndc, count(*)::integer AS n, array_agg(average ORDER BY average) AS sorted
        FROM prices WHERE average > 0
        GROUP BY month, ndc
    ) AS lists
),
compared AS (
    SELECT
        *, coalesce(n, 0) - (average > 0)::integer AS peer_count,
        CASE WHEN average > 0 AND n > 3 THEN round(0.5 * (
            CASE WHEN low < average THEN low ELSE after_low END + CASE WHEN high < average THEN high ELSE after_high END
        ), 6) END AS median
    FROM prices LEFT JOIN markets USING (month, ndc)
)
SELECT
    month, ndc, npi, chain, claim_count, total_price, total_quantity, average AS avg_unit_price, peer_count,
    median AS peer_median_unit_price, round(average / median, 6) AS price_ratio,
    CASE WHEN average = 0 THEN 'zero_price' WHEN median IS NULL THEN 'insufficient_peers' ELSE 'ok' END AS status
FROM compared
