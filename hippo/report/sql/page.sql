-- name: status
SELECT status.*, actor, reason FROM analytics.dataset_status AS status JOIN revisions USING (revision)
WHERE revision = analytics.viewed_revision();

-- name: days
SELECT
    claim_date AS key, sum(reversed_claims) / sum(claims) AS reversal_rate,
    sum(reversed_value) AS reversed_value, sum(gross_value - reversed_value) AS non_reversed_value
FROM viewed_movements
WHERE in_scope
GROUP BY claim_date
HAVING sum(claims) > 0
ORDER BY claim_date;

-- name: month_changes
SELECT to_char(claim_date, 'YYYY-MM') AS key, sum(gross_value - reversed_value) AS change
FROM movements
WHERE in_scope AND revision = (SELECT analytics.viewed_revision())
GROUP BY 1;

-- name: totals
-- By month, and by chain.
SELECT
    GROUPING(month) = 0 AS by_month, coalesce(to_char(month, 'YYYY-MM'), chain) AS key, count(DISTINCT npi) AS pharmacies,
    sum(filled) AS claims, sum(reversed) / sum(filled) AS reversal_rate,
    sum(gross) AS gross_value, sum(taken) AS reversed_value, sum(gross - taken) AS non_reversed_value
FROM viewed_months,
LATERAL (
    SELECT
        npi, count(*) AS filled, count(reversed_at) AS reversed, add_up(price) AS gross,
        coalesce(add_up(price) FILTER (WHERE reversed_at IS NOT NULL), 0) AS taken
    FROM viewed_claims
    WHERE claim_date >= month AND claim_date < month_after(month)
    GROUP BY npi
) AS totals
JOIN viewed_pharmacies USING (npi)
WHERE month BETWEEN first_month AND last_month
GROUP BY GROUPING SETS (month, chain)
ORDER BY key;

-- name: findings
SELECT * FROM quality.summary ORDER BY kind, count DESC, finding, detail;

-- name: feeds
SELECT * FROM analytics.feeds ORDER BY non_reversed_value DESC, feed;
