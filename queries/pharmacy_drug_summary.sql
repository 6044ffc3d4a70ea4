-- Fills and reverts for each pharmacy and drug. The price and the total leave reversed claims out.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/pharmacy_drug_summary.sql
SELECT
    npi, ndc,
    count(*) AS fills,
    count(*) FILTER (WHERE reversed) AS reverted,
    analytics.divide(sum(price) FILTER (WHERE NOT reversed), sum(quantity) FILTER (WHERE NOT reversed)) AS avg_unit_price,
    coalesce(sum(price) FILTER (WHERE NOT reversed), 0.000000) AS total_price
FROM analytics.claims
WHERE claim_date >= :'start_date' AND claim_date < :'end_date'
GROUP BY npi, ndc
ORDER BY npi, ndc;
