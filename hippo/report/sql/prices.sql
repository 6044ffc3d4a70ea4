-- name: rates
SELECT min(effective_date) AS first_day, max(last_day) AS last_day, max(as_of_date) AS as_of_date
FROM viewed_nadac_rates WHERE NOT generic;

-- name: margin_period
-- Up to three months, ending with the latest that has claims and rates. A month of a few stray claims doesn't count.
WITH rated AS (
    SELECT month, claims FROM viewed_months
    WHERE EXISTS (
        SELECT FROM viewed_nadac_rates WHERE NOT generic AND last_day >= month AND effective_date < month_after(month) OFFSET 0
    )
),
latest AS (SELECT max(month) AS month FROM rated WHERE 20 * claims >= (SELECT max(claims) FROM rated))
SELECT min(rated.month) AS start, month_after(latest.month) AS "end"
FROM latest JOIN rated ON rated.month BETWEEN latest.month - interval '2 months' AND latest.month
GROUP BY latest.month;

-- name: spend_period
-- The latest month that is whole, as far as its claims tell, and follows one with claims.
SELECT month AS start, month_after(month) AS "end"
FROM viewed_months AS months
WHERE 20 * claims >= (SELECT max(claims) FROM viewed_months)
  AND month IN (SELECT month_after(month) FROM viewed_months)
  AND month IN (
      SELECT month_of(claim_date) FROM viewed_movements
      WHERE in_scope AND claim_date >= month_after(month_of(claim_date)) - 3
      GROUP BY claim_date
      HAVING sum(claims) > 0
  )
ORDER BY month DESC
LIMIT 1;

-- name: margins
-- All chains together, then each, the largest first.
SELECT
    chain, sum(matched_count) AS matched_count, sum(matched_price) AS matched_price, sum(nadac_cost) AS nadac_cost,
    sum(margin) AS margin, analytics.rate(sum(margin), sum(nadac_cost)) AS margin_rate,
    analytics.divide(sum(margin), sum(matched_count)) AS margin_per_claim,
    share(sum(matched_count), sum(claim_count)) AS matched_claim_share,
    share(coalesce(sum(matched_price), 0), sum(total_price)) AS matched_value_share
FROM analytics.nadac_margins
WHERE month >= {start} AND month < {end}
GROUP BY ROLLUP (chain)
ORDER BY GROUPING(chain) DESC, sum(total_price) DESC, chain;

-- name: outliers
-- The largest above and below. Each row also counts its whole side.
WITH outliers AS MATERIALIZED ({query})
SELECT largest.*, above, side_count, side_margin
FROM (SELECT margin > 0 AS above, count(*) AS side_count, sum(margin) AS side_margin FROM outliers GROUP BY 1) AS sides,
LATERAL (SELECT * FROM outliers WHERE (margin > 0) = above ORDER BY abs(margin) DESC, ndc, chain LIMIT {most}) AS largest;
