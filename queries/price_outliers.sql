-- The hundred monthly prices furthest above their peers' median, in the months that start in a period.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/price_outliers.sql
SELECT month, ndc, npi, chain, claim_count, avg_unit_price, peer_count, peer_median_unit_price, price_ratio
FROM analytics.ndc_pricing
WHERE month >= :'start_date' AND month < :'end_date' AND status = 'ok'
ORDER BY price_ratio DESC, month, ndc, npi
LIMIT 100;
