-- name: totals
-- Totals for each value of one column, in its order: `claim_date`, `month` or `chain`.
SELECT
    {key} AS key, count(DISTINCT npi) AS pharmacies,
    sum(claim_count) AS claims, sum(reversed_count) / sum(claim_count) AS reversal_rate,
    sum(gross_value) AS gross_value, sum(reversed_value) AS reversed_value, sum(non_reversed_value) AS non_reversed_value
FROM analytics.pharmacy_daily, LATERAL (SELECT to_char(claim_date, 'YYYY-MM') AS month) AS period
GROUP BY 1
ORDER BY 1;

-- name: outliers
-- The prices far above and far below their peers', by the money at stake. Each row also counts its whole side.
WITH outliers AS (
    SELECT *, price_ratio > 1 AS above, total_price - total_quantity * peer_median_unit_price AS difference
    FROM analytics.ndc_pricing
    WHERE status = 'ok' AND price_ratio * {factor} NOT BETWEEN 1 AND {factor} * {factor}
),
ranked AS (
    SELECT
        *, count(*) OVER side AS side_count, sum(difference) OVER side AS side_difference,
        row_number() OVER (side ORDER BY abs(difference) DESC, month, ndc, npi) AS rank
    FROM outliers
    WINDOW side AS (PARTITION BY above)
)
SELECT * FROM ranked WHERE rank <= {most} ORDER BY rank;

-- name: findings
SELECT * FROM quality.summary ORDER BY kind, count DESC, finding, detail;
