-- Net value for each drug, largest first. Its description comes from NADAC's files.
-- hippo db psql -- -v start_date=2025-01-01 -v end_date=2025-04-01 -f queries/spend_by_drug.sql
SELECT
    ndc, description, claim_count, quantity, net_value, analytics.divide(net_value, quantity) AS avg_unit_price,
    analytics.rate(net_value, sum(net_value) OVER ()) AS value_share
FROM (
    SELECT ndc, count(*) AS claim_count, sum(quantity) AS quantity, sum(price) AS net_value
    FROM analytics.claims
    WHERE claim_date >= :'start_date' AND claim_date < :'end_date' AND NOT reversed
    GROUP BY ndc
) AS totals
LEFT JOIN analytics.drugs USING (ndc)
ORDER BY net_value DESC, ndc;
