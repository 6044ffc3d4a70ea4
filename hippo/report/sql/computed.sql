-- In DuckDB, on the lake's tables.

-- name: totals
-- By month, and by chain.
SELECT
    GROUPING(month) = 0 AS by_month, coalesce(strftime(month, '%Y-%m'), chain) AS key, count(DISTINCT npi) AS pharmacies,
    sum(filled) AS claims, analytics.rate(sum(reversed), sum(filled)) AS reversal_rate,
    sum(gross) AS gross_value, sum(taken) AS reversed_value, sum(gross - taken) AS non_reversed_value
FROM (
    SELECT
        ledger.month_of(claim_date) AS month, npi, chain, sum(claim_count) AS filled, sum(reversed_count) AS reversed,
        sum(gross_value) AS gross, sum(reversed_value) AS taken
    FROM pharmacy_daily
    GROUP BY ALL
)
GROUP BY GROUPING SETS (month, chain)
ORDER BY key;

-- name: outliers
-- The prices far above and far below their peers', by the money at stake. Each row also counts its whole side.
WITH outliers AS (
    SELECT
        month, ndc, npi, chain, claim_count, avg_unit_price, peer_median_unit_price, price_ratio, price_ratio > 1 AS above,
        -- An absurd quantity times an absurd price overflows a decimal, and then ranks first.
        total_price - coalesce(TRY(total_quantity * peer_median_unit_price), 1e24::DECIMAL(38, 12)) AS difference
    FROM ndc_pricing
    WHERE price_ratio * {factor} NOT BETWEEN 1 AND {factor} * {factor}
),
ranked AS (
    SELECT
        *, count(*) OVER side AS side_count, sum(difference) OVER side AS side_difference,
        row_number() OVER (PARTITION BY above ORDER BY abs(difference) DESC, month, ndc, npi) AS rank
    FROM outliers
    WINDOW side AS (PARTITION BY above)
)
SELECT ranked.*, description FROM ranked LEFT JOIN drugs USING (ndc) WHERE rank <= {most} ORDER BY rank, above;

-- name: margins
-- All chains together, then each, the largest first.
SELECT
    chain, sum(matched_count) AS matched_count, sum(matched_price) AS matched_price, sum(nadac_cost) AS nadac_cost,
    sum(margin) AS margin, analytics.rate(sum(margin), sum(nadac_cost)) AS margin_rate,
    analytics.divide(sum(margin), sum(matched_count)) AS margin_per_claim,
    ledger.share(sum(matched_count), sum(claim_count)) AS matched_claim_share,
    ledger.share(coalesce(sum(matched_price), 0), sum(total_price)) AS matched_value_share
FROM analytics.nadac_margins
WHERE month >= {start} AND month < {end}
GROUP BY ROLLUP (chain)
ORDER BY GROUPING(chain) DESC, sum(total_price) DESC, chain;

-- name: nadac_outliers
-- The largest above and below. Each row also counts its whole side.
WITH outliers AS MATERIALIZED (
{query}
)
SELECT largest.*, above, side_count, side_margin
FROM (SELECT margin > 0 AS above, count(*) AS side_count, sum(margin) AS side_margin FROM outliers GROUP BY 1) AS sides,
LATERAL (SELECT * FROM outliers WHERE (margin > 0) = above ORDER BY abs(margin) DESC, ndc, chain LIMIT {most}) AS largest;
