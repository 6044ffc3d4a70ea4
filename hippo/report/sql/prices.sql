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
