-- Brand fills that had a cheaper generic on their day, and what they cost at NADAC's two rates. Largest difference first.
-- hippo db psql -- -v start_date=2025-04-01 -v end_date=2025-07-01 -f queries/generic_savings.sql
SELECT ndc, description, fills, total_price, brand_cost, generic_cost, brand_cost - generic_cost AS savings
FROM (
    SELECT ndc, count(*) AS fills, sum(price) AS total_price, sum(nadac_cost) AS brand_cost, sum(generic_cost) AS generic_cost
    FROM analytics.claim_margins
    WHERE claim_date >= :'start_date' AND claim_date < :'end_date'
      AND generic_per_unit < nadac_per_unit
    GROUP BY ndc
) AS totals
JOIN analytics.drugs USING (ndc)
ORDER BY savings DESC, ndc;
