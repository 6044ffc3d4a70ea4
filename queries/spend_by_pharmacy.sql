-- Net value for each pharmacy, largest first.
-- hippo db psql -- -v start_date=2025-01-01 -v end_date=2025-04-01 -f queries/spend_by_pharmacy.sql
SELECT
    npi, chain, count(*) AS claim_count, sum(price) AS net_value,
    analytics.divide(sum(price), count(*)) AS avg_claim_price, analytics.rate(sum(price), sum(sum(price)) OVER ()) AS value_share
FROM analytics.claims
WHERE claim_date >= :'start_date' AND claim_date < :'end_date' AND NOT reversed
GROUP BY npi, chain
ORDER BY net_value DESC, npi, chain;
