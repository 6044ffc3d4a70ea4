-- name: figures
SELECT to_char({month}::date, 'YYYY-MM') AS month, * FROM viewed_figures({feed}, {month});

-- name: closed
SELECT
    closed_revision, closed_at, closed_claims, current_claims, adjustment_claims, closed_value, current_value, adjustment_value
FROM analytics.closed_months
WHERE month = {month};

-- name: gather_adjustments
-- Without the claims that a revision left as they were, such as one that arrived reversed or only changed its chain.
CREATE TEMPORARY TABLE adjustments ON COMMIT DROP AS
SELECT id, feed, cause, claims, value, revision, file
FROM (
    SELECT
        revision, id, cause, min(feed) AS feed, min(file) AS file, sum(claims)::integer AS claims, sum(value) AS value,
        sum(sum(claims)) OVER same_claim AS net_claims, sum(sum(value)) OVER same_claim AS net_value
    FROM moved_claims_with_files
    GROUP BY revision, id, cause
    WINDOW same_claim AS (PARTITION BY revision, id)
) AS by_cause
WHERE (claims, value) <> (0, 0) AND (net_claims, net_value) <> (0, 0);

SELECT cause, sum(claims) AS claims, sum(value) AS value, count(*) FROM adjustments GROUP BY cause;

-- name: adjustments
SELECT * FROM adjustments ORDER BY revision, cause COLLATE "C", id
