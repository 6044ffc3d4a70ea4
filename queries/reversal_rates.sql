-- Each pharmacy's reversal rate over the claims filled in a period, weighted by claim count.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/reversal_rates.sql
SELECT
    npi, chain, count(*) AS claim_count, count(reversed_at) AS reversed_count,
    coalesce(sum(price) FILTER (WHERE NOT reversed), 0.000000) AS non_reversed_value,
    analytics.rate(count(reversed_at), count(*)) AS reversal_rate
FROM analytics.claims
WHERE claim_date >= :'start_date' AND claim_date < :'end_date'
GROUP BY npi, chain
ORDER BY reversal_rate DESC, npi;
