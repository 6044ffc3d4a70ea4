-- Each pharmacy's reversal rate over the claims filled in a period, weighted by claim count.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/reversal_rates.sql
SELECT
    npi, chain, sum(claim_count) AS claim_count, sum(reversed_count) AS reversed_count,
    sum(non_reversed_value) AS non_reversed_value,
    analytics.rate(sum(reversed_count), sum(claim_count)) AS reversal_rate
FROM analytics.pharmacy_daily
WHERE claim_date >= :'start_date' AND claim_date < :'end_date'
GROUP BY npi, chain
ORDER BY reversal_rate DESC, npi;
