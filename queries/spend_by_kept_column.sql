-- Net value for each value of a column that a feed keeps, largest first. Claims without it make the row with no value.
-- hippo db psql -- -v start_date=2025-01-01 -v end_date=2025-04-01 -v column=plan -f queries/spend_by_kept_column.sql
SELECT
    attributes ->> :'column' AS value, count(*) AS claim_count, sum(price) AS net_value,
    analytics.divide(sum(price), count(*)) AS avg_claim_price, analytics.rate(sum(price), sum(sum(price)) OVER ()) AS value_share
FROM analytics.claims
WHERE claim_date >= :'start_date' AND claim_date < :'end_date' AND NOT reversed
GROUP BY 1
ORDER BY net_value DESC, 1;
