-- name: moved_months
SET LOCAL hippo.revision = {revision};
SELECT to_char(month, 'YYYY-MM') AS month, claims, value, closed_value, current_value
FROM (
    SELECT month_of(claim_date) AS month, sum(claims - reversed_claims)::bigint AS claims, sum(gross_value - reversed_value) AS value
    FROM movements
    WHERE revision = {revision} AND in_scope
    GROUP BY 1
) AS moved
JOIN analytics.closed_months USING (month)
WHERE (claims, value) <> (0, 0)
ORDER BY 1;

-- name: fingerprint
SELECT fingerprint FROM revisions WHERE revision = {revision};
