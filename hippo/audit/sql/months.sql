-- name: figures
SELECT to_char({month}::date, 'YYYY-MM') AS month, * FROM viewed_figures({feed}, {month});

-- name: closed
SELECT
    closed_revision, closed_at, closed_claims, current_claims, adjustment_claims, closed_value, current_value, adjustment_value
FROM viewed_closed_months({feed})
WHERE month = {month};

-- name: accepted
SELECT accepted_open_items FROM revisions WHERE revision = {revision};

-- name: gather_adjustments
-- The same moves that `diff` lists. A claim whose pharmacy only changed its chain adds up to nothing, and drops out.
CREATE TEMPORARY TABLE adjustments ON COMMIT DROP AS
SELECT
    id, min(feed) AS feed, cause, sum(claims)::integer AS claims, sum(value) AS value, revision, min(file) AS file,
    min(partner_id) AS partner_id
FROM moved_claims_with_files
GROUP BY revision, id, cause
HAVING (sum(claims), sum(value)) <> (0, 0);

SELECT count(*) FROM adjustments;

-- name: adjustments
SELECT * FROM adjustments ORDER BY revision, cause COLLATE "C", id
