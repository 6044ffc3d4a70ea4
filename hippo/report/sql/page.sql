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

-- name: findings
SELECT * FROM quality.summary ORDER BY kind, count DESC, finding, detail;

-- name: feeds
SELECT * FROM analytics.feeds ORDER BY non_reversed_value DESC, feed;
