-- By month of fill: how many days reversals took, and how much more value is likely to be reversed.
-- The estimate learns from the period and the 180 days before it what share of a day's value goes after each number of days.
-- hippo db psql -- -v start_date=2025-04-01 -v end_date=2025-07-01 -f queries/reversal_lag.sql
WITH known AS (
    -- The last day with a revert. One dated after its own publication is a mistake, and doesn't count.
    SELECT max(revert_date) AS reverts_known_to FROM analytics.revert_activity
    WHERE revert_date >= :'start_date'::date - 180
      AND revert_date <= (SELECT (max(published_at) AT TIME ZONE 'UTC')::date FROM analytics.dataset_status)
),
filled AS (
    SELECT
        claim_date, CASE WHEN reversed THEN greatest((reversed_at AT TIME ZONE 'UTC')::date - claim_date, 0)::integer END AS lag,
        count(*) AS claims, sum(price) AS value
    FROM analytics.claims
    WHERE claim_date >= :'start_date'::date - 180 AND claim_date < :'end_date'
    GROUP BY 1, 2
),
days AS (SELECT claim_date, max(reverts_known_to) - claim_date AS age, sum(value) AS value FROM filled, known GROUP BY claim_date),
-- Each lag is measured on the days that are old enough to have shown it.
lag_rates AS (
    SELECT lag, analytics.rate(sum(value), (SELECT sum(value) FROM days WHERE age >= lag)) AS rate
    FROM filled, known
    WHERE claim_date + lag <= reverts_known_to
    GROUP BY lag
),
outstanding AS (
    SELECT
        date_trunc('month', claim_date::timestamp)::date AS month, sum(value) AS gross_value,
        round(sum(value * (SELECT coalesce(sum(rate), 0) FROM lag_rates WHERE lag > age)), 6) AS likely_to_reverse
    FROM days
    WHERE claim_date >= :'start_date'
    GROUP BY 1
),
reversals AS (
    SELECT
        month, sum(claims)::bigint AS reversed_count, sum(value) AS reversed_value,
        min(lag) FILTER (WHERE by_then >= 0.5 * in_all) AS median_days, min(lag) FILTER (WHERE by_then >= 0.9 * in_all) AS p90_days,
        max(lag) AS longest_days
    FROM (
        SELECT *, sum(claims) OVER (PARTITION BY month ORDER BY lag) AS by_then, sum(claims) OVER (PARTITION BY month) AS in_all
        FROM filled, LATERAL (SELECT date_trunc('month', claim_date::timestamp)::date AS month) AS months
        WHERE claim_date >= :'start_date' AND lag IS NOT NULL
    ) AS ordered
    GROUP BY month
)
SELECT
    month, gross_value, coalesce(reversed_count, 0) AS reversed_count, coalesce(reversed_value, 0.000000) AS reversed_value,
    median_days, p90_days, longest_days, reverts_known_to, estimate AS likely_to_reverse,
    analytics.rate(estimate, gross_value) AS likely_share
FROM outstanding LEFT JOIN reversals USING (month), known,
LATERAL (SELECT CASE WHEN reverts_known_to IS NOT NULL THEN likely_to_reverse END AS estimate) AS estimated
ORDER BY month;
